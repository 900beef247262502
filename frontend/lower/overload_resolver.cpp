#include "frontend/lower/overload_resolver.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/interpreter/evaluate.h"
#include "frontend/interpreter/library.h"

namespace weft::frontend {
namespace {

llvm::SmallVector<std::string_view> get_annotation_texts(const Function& function) {
    return llvm::map_to_vector(function.definition.parameters(), [](const Node* parameter) {
        return parameter->children[0] ? (*parameter)[0].location.text() : std::string_view();
    });
}

}  // namespace

std::expected<OverloadMatch, std::string> OverloadResolver::match(const Function& overload, const Arguments& given,
                                                                  bool adapt_literals) const {
    const std::vector<Pattern>& patterns = instantiation_.parameters(overload);
    const auto keywords = llvm::map_to_vector(given, std::mem_fn(&CallArgument::keyword));
    InterpreterContext& session = instantiation_.session;
    const auto indices = builtins::bind_arguments(get_formal_parameters(overload.definition), keywords);
    if (!indices) return std::unexpected(indices.error().describe());
    llvm::SmallVector<const CallArgument*> passed(patterns.size());
    for (size_t n = 0; n < given.size(); ++n) passed[(*indices)[n]] = &given[n];

    OverloadMatch found{&overload};
    for (size_t n = 0; n < patterns.size(); ++n) {
        const Node& parameter = *overload.definition.parameters()[n];
        const Pattern& pattern = patterns[n];
        session.consume_steps(parameter.location, 1);
        Operand fallback{Object(), parameter.location};
        if (!passed[n] && parameter.children[1])
            fallback.value = evaluate(session, parameter[1], overload.at_definition);
        const Operand& operand = passed[n] ? passed[n]->value : fallback;
        const Object* object = operand.object();
        if (object) require_known({session, operand.location}, *object);

        const bool adapts = pattern.is_exact() && (adapt_literals || !passed[n]);
        std::optional<ir::TypedValue> term =
            adapts ? convert_.as(operand, pattern.type) : convert_.materialize_default(operand);
        if (object && object->is_none() && pattern.type.is(ir::Type::Kind::Array) && pattern.is_exact()) {
            term = convert_.make_zero(pattern.type);
        }
        if (term && !term->type.is(ir::Type::Kind::Void) && pattern.accepts(term->type)) {
            found.inputs.emplace_back(term->type);
            if (pattern.kind != Pattern::Kind::Reference) {
                llvm::append_range(found.values, term->scalars);
            } else if (passed[n] && (passed[n]->lvalue || passed[n]->is_local)) {
                found.references.emplace_back(found.values.size(), passed[n]);
                found.values.emplace_back();
            } else {
                return std::unexpected(fmt::format("needs a variable or an element for '{}'", parameter.text));
            }
        } else if (!term && object &&
                   (pattern.kind == Pattern::Kind::Value || pattern.kind == Pattern::Kind::Function)) {
            found.inputs.emplace_back(*object);
        } else {
            const std::string expected = pattern.is_exact()      ? pattern.type.name()
                                         : parameter.children[0] ? excerpt(parameter[0].location)
                                                                 : "a value";
            return std::unexpected(fmt::format("needs {} for '{}', but {} is {}", expected, parameter.text,
                                               passed[n] ? "'" + excerpt(operand.location) + "'" : "its default",
                                               convert_.describe(operand)));
        }
    }
    return found;
}

/// The latest concrete overload that matches or else, as in Warp, the earliest generic one. A generic overload whose
/// header is repeated later has been replaced.
std::optional<OverloadMatch> OverloadResolver::resolve(const Function& function, const Arguments& given,
                                                       bool adapt_literals) const {
    std::optional<OverloadMatch> generic;
    for (const Function* overload = &function; overload; overload = overload->earlier_overload) {
        std::expected<OverloadMatch, std::string> found = match(*overload, given, adapt_literals);

        if (!found) continue;
        if (llvm::all_of(instantiation_.parameters(*overload), std::mem_fn(&Pattern::is_exact)))
            return std::move(*found);
        if (!generic || get_annotation_texts(*generic->function) != get_annotation_texts(*overload))
            generic = std::move(*found);
    }
    return generic;
}

Diagnostic OverloadResolver::explain_failure(const Function& function, Location at, const Arguments& given) const {
    std::vector<std::string> types;
    for (const CallArgument& argument : given) {
        types.push_back((argument.keyword.empty() ? "" : std::string(argument.keyword) + "=") +
                        convert_.describe(argument.value));
    }
    Diagnostic diagnostic = error(at, "no overload of '{}' accepts ({})", function.name(), llvm::join(types, ", "));
    for (const Function* overload = &function; overload; overload = overload->earlier_overload) {
        diagnostic.note(signature_text(*overload) + " " + match(*overload, given, true).error());
    }
    std::reverse(diagnostic.notes.begin(), diagnostic.notes.end());
    return diagnostic;
}

}  // namespace weft::frontend
