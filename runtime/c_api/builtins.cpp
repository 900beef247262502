#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

namespace {

std::vector<BuiltinArgument> to_builtin_arguments(const weft_argument* arguments, size_t count) {
    std::vector<BuiltinArgument> converted;
    for (const weft_argument& argument : make_span(arguments, count)) {
        switch (argument.kind) {
            case weft_argument::WEFT_INT: converted.push_back({argument.integer}); break;
            case weft_argument::WEFT_FLOAT: converted.push_back({argument.real}); break;
            case weft_argument::WEFT_VALUE:
                converted.push_back({unwrap(static_cast<const weft_value*>(argument.object))});
                break;
            default: throw_argument_error("argument {} must be a number or a value", converted.size());
        }
    }
    return converted;
}

}  // namespace

weft_status weft_get_builtin_names(weft_names** functions) {
    return create_object(functions, [&] { return runtime::get_names(builtin_names().functions); });
}

weft_status weft_call_builtin(const char* name, const weft_argument* arguments, size_t count, weft_value** results,
                              size_t result_count, weft_value** writes) {
    return catch_errors([&] {
        const std::span destinations = make_span(results, result_count);
        const BuiltinResult result = call_builtin(require_non_null(name), to_builtin_arguments(arguments, count));
        if (result.values.size() != result_count)
            throw_argument_error("result_count is {}, but '{}' returns {} values", result_count, name,
                                 result.values.size());
        std::ranges::transform(result.values, destinations.begin(),
                               [](const Value& value) { return new weft_value(value); });
        if (!writes) return;
        std::fill_n(writes, count, nullptr);
        for (const auto& [index, value] : result.writes) writes[index] = new weft_value(value);
    });
}

weft_status weft_value_construct(const weft_type* type, const weft_argument* arguments, size_t count,
                                 weft_value** value) {
    return create_object(value, [&] { return construct(unwrap(type), to_builtin_arguments(arguments, count)); });
}
