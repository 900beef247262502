#include "runtime/repl/definitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/interpreter/functions.h"

namespace weft::repl {
namespace {

using frontend::Node;
using frontend::Syntax;

/// The lines of a `def` or `class`, whose own location is only its name.
std::string get_source_lines(const Node& definition) {
    uint32_t begin = definition.location.begin, end = definition.location.end;
    any_node(definition, [&](const Node& node) {
        begin = std::min(begin, node.location.begin);
        end = std::max(end, node.location.end);
        return false;
    });
    const std::string& text = definition.location.file->text();
    const size_t first = text.find_last_of("\r\n", begin) + 1;
    return text.substr(first, text.find_first_of("\r\n", end - 1) - first);
}

std::string get_statement_text(const Node& statement) {
    if (frontend::is_definition(statement.kind)) return get_source_lines(statement);
    const std::string_view own = statement.location.text();
    if (statement.is(Syntax::ImportFrom)) return fmt::format("from {} import {}", statement.text, own);
    return (statement.is(Syntax::Import) ? "import " : "") + std::string(own);
}

}  // namespace

std::string get_overload_key(const Node& statement) {
    const auto is_func = [](const Node* decorator) { return last_name(*decorator) == "func"; };
    if (!statement.is(Syntax::Function) || std::ranges::none_of(statement.decorators(), is_func)) return "";
    std::string types = "(";
    for (const Node* parameter : statement.parameters()) {
        if (const Node* annotation = parameter->children[0]) types += annotation->location.text();
        types += ',';
    }
    return types;
}

Definition::Definition(const Node& of)
    : statement(&of), overload_key(get_overload_key(of)), text(get_statement_text(of)) {
    visit_bound_names(of, [&](std::string_view bound) { name = bound; });
}

bool Definition::mentions(std::string_view mentioned) const {
    return any_node(*statement, [&](const Node& node) { return node.is(Syntax::Name) && node.text == mentioned; });
}

bool Definition::depends_on(std::string_view dependency) const {
    if (dependency == name) return false;
    if (!statement->is(Syntax::Function)) return mentions(dependency);
    bool is_found =
        any_node((*statement)[0], [&](const Node& node) { return node.is(Syntax::Name) && node.text == dependency; });
    visit_definition_time_names(*statement, [&](std::string_view read) { is_found |= read == dependency; });
    return is_found;
}

void Definitions::add(Definition added) {
    std::erase_if(entries, [&](const Definition& old) {
        const bool is_overload =
            !old.overload_key.empty() && !added.overload_key.empty() && old.overload_key != added.overload_key;
        return added.name.empty() || added.name == "*" || added.statement->is(Syntax::Import)
                   ? old.text == added.text
                   : old.name == added.name && !is_overload;
    });
    entries.push_back(std::move(added));
}

void Definitions::remove(std::string_view name) {
    std::erase_if(entries, [&](const Definition& entry) { return entry.name == name; });
}

bool Definitions::contains(std::string_view name) const {
    return std::ranges::contains(entries, name, &Definition::name);
}

bool Definitions::mentions(std::string_view name) const {
    return std::ranges::any_of(entries, [&](const Definition& entry) { return entry.mentions(name); });
}

std::string Definitions::get_text(std::string_view name) const {
    std::string all;
    for (const Definition& entry : entries) {
        if (name.empty() || entry.name == name) all += entry.text + '\n';
    }
    return all;
}

}  // namespace weft::repl
