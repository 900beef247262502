#include "frontend/interpreter/program.h"

#include "frontend/interpreter/classes.h"
#include "frontend/interpreter/library.h"

namespace weft::frontend {

Object ProgramError::get_value(const EvalContext& here) const {
    if (!value.is_none()) return value;
    const Object message = here.session.string(here.at, diagnostics().front().message);
    const Object exception = call(*python_builtins(here.session).lookup(here, type), {here, {message}});
    // `str` of a `KeyError` would quote the message.
    exception.as<Instance>()->fields["_message"] = message;
    return exception;
}

void raise_formatted(Location at, std::string_view type, fmt::string_view format, fmt::format_args args) {
    const std::string message = fmt::vformat(format, args);
    throw ProgramError(type, Diagnostic{.location = at, .message = message});
}

void raise_exception(const EvalContext& here, const Object& exception) {
    const Object value = exception.as<Class>() ? call(exception, {here}) : exception;
    if (!is_instance(here, value, *python_builtins(here.session).lookup(here, "BaseException")))
        throw_type_error(here, value, "an exception");
    const std::string_view type = value.as<Instance>()->type.definition.text;
    const std::string text = to_string(here, value);
    // Errors of the library read like those of the interpreter, which have no prefix.
    const std::string message = text.empty()                                       ? std::string(type)
                                : is_library_code(here.at) && type != "SystemExit" ? text
                                                                                   : fmt::format("{}: {}", type, text);
    throw ProgramError(type, {Diagnostic{.location = here.at, .message = message}}, value);
}

void rethrow_from_call(const CompileError& failure, std::string_view function, Location at) {
    std::vector<Diagnostic> diagnostics = failure.diagnostics();
    if (is_library_code(diagnostics.front().location)) {
        diagnostics.front().location = at;
    } else if (auto& notes = diagnostics.front().notes; !notes.empty() && is_library_code(notes.back().location)) {
        notes.back().location = at;
    } else {
        diagnostics = with_note(failure, fmt::format("in the call of '{}'", function), at).diagnostics();
    }
    const auto* raised = dynamic_cast<const ProgramError*>(&failure);
    if (raised) throw ProgramError(raised->type, std::move(diagnostics), raised->value, raised->cause);
    throw CompileError(std::move(diagnostics));
}

Object get_docstring(const Node& block) {
    const bool has_docstring = block.is(Syntax::Block) && !block.children.empty() && block[0].is(Syntax::String);
    return has_docstring ? block[0].text : Object();
}

}  // namespace weft::frontend
