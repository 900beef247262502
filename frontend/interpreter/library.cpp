#include "frontend/interpreter/library.h"

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/modules.h"
#include "frontend/interpreter/program.h"
#include "frontend/interpreter/types.h"

namespace weft::frontend {
namespace {

/// Whether a function that Weft cannot run might change the object, or wrap it.
bool is_mutable(const EvalContext& here, const Object& object) {
    const InterpreterContext::RecursionGuard guard(here);
    const Sequence* sequence = object.as<Sequence>();
    if (sequence && sequence->kind == Sequence::Kind::Tuple)
        return llvm::any_of(sequence->values, [&](const Object& item) { return is_mutable(here, item); });
    return object.as<HeapObject>() && !object.as<UnresolvedImport>();
}

}  // namespace

const LibraryEntry* find_entry(std::span<const LibraryEntry> table, std::string_view name) {
    const auto found = llvm::find_if(table, [&](const LibraryEntry& entry) { return entry.name == name; });
    return found == table.end() ? nullptr : &*found;
}

Object LibraryFunction::call(const Call& call) {
    if (!entry.call) fail(call.at, "Weft cannot call '{}' at compile time", entry.name);
    call.require_max_arguments(entry.max_arguments);
    return entry.call(call);
}

std::optional<Object> LibraryFunction::attribute(const EvalContext&, std::string_view name) {
    return name == "__name__" ? std::optional<Object>(entry.name) : std::nullopt;
}

Object LibraryFunction::subscript(const EvalContext& here, const Object& index) {
    if (entry.subscript) return entry.subscript(here, index);
    return here.session.program && (entry.name == "list" || entry.name == "dict" || entry.name == "set")
               ? *this
               : HeapObject::subscript(here, index);
}

std::optional<std::string> LibraryFunction::format(const EvalContext&, TextStyle) {
    constexpr std::string_view classes[] = {"bool", "dict", "float", "int", "list", "range", "set", "str", "tuple"};
    return llvm::is_contained(classes, entry.name) ? fmt::format("<class '{}'>", entry.name)
                                                   : fmt::format("<built-in function {}>", entry.name);
}

bool is_library_function(const Object& object, std::string_view name) {
    const LibraryFunction* native = object.as<LibraryFunction>();
    return native && native->entry.name == name;
}

Object Partial::call(const Call& call) {
    Call whole = call;
    whole.values.insert(whole.values.begin(), leading.begin(), leading.end());
    return frontend::call(function, whole);
}

std::optional<Object> UnresolvedImport::attribute(const EvalContext& here, std::string_view member_name) {
    if (is_computed) return Object(*this);
    const std::string dotted = fmt::format("{}.{}", name, member_name);
    here.session.consume_steps(here.at, dotted.size() / sizeof(Object));
    std::optional<Object> given = host_constant(here, dotted);
    return given ? given : Object(here.session.make<UnresolvedImport>(dotted));
}

Object UnresolvedImport::call(const Call& call) {
    const bool may_assign_globals = name == "builtins.exec" || name == "builtins.vars";
    if (may_assign_globals || call.session.program ||
        llvm::any_of(call.values, [&](const Object& value) { return is_mutable(call, value); }))
        require_known(call, *this);
    return call.session.make<UnresolvedImport>(name, true);
}

Object UnresolvedImport::subscript(const EvalContext& here, const Object&) {
    return here.session.make<UnresolvedImport>(name, true);
}

void UnresolvedImport::set_attribute(const EvalContext& here, std::string_view member_name, const Object& value) {
    if (here.session.program) require_known(here, *this);
    HeapObject::set_attribute(here, member_name, value);
}

bool UnresolvedImport::has_constants(const InterpreterContext& session) const {
    return llvm::any_of(session.constants.keys(), [&](llvm::StringRef key) { return key.starts_with(name + "."); });
}

std::optional<Object> RunTimeValue::attribute(const EvalContext& here, std::string_view member_name) {
    std::optional<Object> of_type = type_attribute(here, type, member_name);
    if (!of_type) require_known(here, *this);
    return of_type;
}

void require_known(const EvalContext& here, const Object& object) {
    require_valid(object);
    if (const RunTimeValue* variable = object.as<RunTimeValue>()) {
        fail(here.at, "'{}' has no value until the kernel runs", variable->name);
    }
    const UnresolvedImport* foreign = object.as<UnresolvedImport>();
    if (!foreign) return;
    const std::string_view package = llvm::StringRef(foreign->name).split('.').first;
    if (here.session.program) {
        fail(error(here.at, "'{}' is not available without Python", foreign->name)
                 .help("run the program with Python and the 'weft' package"));
    }
    if (package == "warp") fail(here.at, "Weft does not have '{}'", foreign->name);
    const bool is_known = library_module(here.session, package).has_value();
    Diagnostic diagnostic =
        is_known ? error(here.at, "this needs '{}', which Weft cannot evaluate", foreign->name)
                 : error(here.at, "this needs '{}', but Weft cannot find the source of '{}'", foreign->name, package);
    const std::string_view constant = foreign->is_computed ? "NAME" : std::string_view(foreign->name);
    fail(diagnostic.help(fmt::format("give the value with -D {}=VALUE{}", constant,
                                     is_known ? "" : ", or add a directory with -I DIR")));
}

std::optional<Object> Library::attribute(const EvalContext& here, std::string_view name) {
    if (std::optional<Object> made = find_in(made_, name)) return made;
    std::optional<Object> found = program_ ? program_->find_member(here, contents_.name, name) : std::nullopt;
    if (const LibraryEntry* entry = found ? nullptr : find_entry(contents_.natives, name))
        found = here.session.make<LibraryFunction>(*entry);
    if (!found && contents_.others) found = contents_.others(here, name);
    if (!found && contents_.is_partial) found = UnresolvedImport(std::string(contents_.name)).attribute(here, name);
    if (found) made_[name] = *found;
    return found;
}

void Library::set_attribute(const EvalContext& here, std::string_view name, const Object& value) {
    if (contents_.name != "warp.config") return HeapObject::set_attribute(here, name, value);
    made_[name] = here.session.config[name] = value;
}

std::vector<std::string> Library::attribute_names() const {
    std::vector<std::string> names = contents_.other_names ? contents_.other_names() : std::vector<std::string>();
    for (const LibraryEntry& entry : contents_.natives) names.emplace_back(entry.name);
    if (program_) llvm::append_range(names, program_->get_member_names(contents_.name));
    return names;
}

std::optional<Object> library_module(InterpreterContext& session, std::string_view name) {
    if (name == "weft") name = "warp";
    if (name == "typing_extensions") name = "typing";
    for (const auto table : {std::span(&builtin_contents(), 1), warp_contents(), standard_contents()}) {
        for (const Library::Contents& contents : table) {
            if (contents.name != name) continue;
            HeapObject*& library = session.modules[fmt::format("<{}>", name)];
            if (!library) library = &session.heap.keep(session.make<Library>(contents, session.program));
            return Object(*library);
        }
    }
    return std::nullopt;
}

Namespace& python_builtins(InterpreterContext& session) { return *library_module(session, "builtins")->as<Library>(); }

bool is_library(const Object& object) { return object.as<Library>() || object.as<UnresolvedImport>(); }

bool ignores_keyword(const Object& callee, std::string_view keyword) {
    return is_library_function(callee, "kernel") && keyword != "enable_backward" && keyword != "module_options";
}

}  // namespace weft::frontend
