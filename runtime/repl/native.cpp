#include "runtime/repl/native.h"

namespace weft::repl {

std::vector<int64_t> to_extents(const EvalContext& here, const Object& object) {
    if (as_number(object)) return {to_integer(here, object)};
    std::vector<int64_t> extents;
    for (const Object& item : items(here, object)) extents.push_back(to_integer(here, item));
    return extents;
}

Object make_extents(const EvalContext& here, llvm::ArrayRef<int64_t> extents) {
    Objects values;
    for (const int64_t extent : extents) values.emplace_back(Integer(extent));
    return new_tuple(here, std::move(values));
}

Object call_library(const EvalContext& here, std::string_view module, std::string_view name, Objects arguments) {
    return call(get_session(here).find_member(here, module, name).value(), {here, std::move(arguments)});
}

std::optional<Object> find_library_method(const EvalContext& here, std::string_view module, const std::string& name,
                                          const Object& self) {
    return get_session(here).find_member(here, module, name).transform([&](const Object& function) {
        return Object(here.session.make<frontend::Partial>(function, Objects{self}));
    });
}

void require_effects_allowed(const EvalContext& here) {
    if (get_session(here).is_loading)
        frontend::fail(here.at, "this is host code, which is not run when a file is loaded");
}

}  // namespace weft::repl
