#include "frontend/syntax/ast.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

namespace weft::frontend {
namespace {

struct OperatorNames {
    std::string_view symbol, builtin;
};

constexpr std::array<OperatorNames, static_cast<size_t>(Operator::Not) + 1> operator_names{{
    {"+", "add"},     {"-", "sub"},    {"*", "mul"},     {"@", "mul"},    {"/", "div"},     {"//", "floordiv"},
    {"%", "mod"},     {"**", "pow"},   {"&", "bit_and"}, {"|", "bit_or"}, {"^", "bit_xor"}, {"<<", "lshift"},
    {">>", "rshift"}, {"==", "eq"},    {"!=", "ne"},     {"<", "lt"},     {"<=", "le"},     {">", "gt"},
    {">=", "ge"},     {"in", ""},      {"not in", ""},   {"is", ""},      {"is not", ""},   {"-", "neg"},
    {"+", "pos"},     {"~", "invert"}, {"not", "unot"},
}};

using Visit = llvm::function_ref<void(std::string_view)>;

void target_names(const Node& target, Visit visit) {
    if (target.is(Syntax::Tuple) || target.is(Syntax::List) || target.is(Syntax::Starred)) {
        for (const Node* item : target.children) target_names(*item, visit);
    } else if (target.is(Syntax::Name)) {
        visit(target.text);
    }
}

}  // namespace

std::string_view get_operator_symbol(Operator op) { return operator_names[static_cast<size_t>(op)].symbol; }
std::string_view builtin_name(Operator op) { return operator_names[static_cast<size_t>(op)].builtin; }

bool any_node(const Node& node, llvm::function_ref<bool(const Node&)> predicate) {
    return predicate(node) ||
           llvm::any_of(node.children, [&](const Node* child) { return child && any_node(*child, predicate); });
}

std::string_view last_name(const Node& node) {
    const Node& named = node.is(Syntax::Call) ? node[0] : node;
    return named.is(Syntax::Name) || named.is(Syntax::Attribute) ? named.text : std::string_view();
}

const Node* root_name(const Node& node) {
    const Node* root = &node;
    while (root->is(Syntax::Attribute) || root->is(Syntax::Subscript)) root = root->children[0];
    return root->is(Syntax::Name) ? root : nullptr;
}

void visit_bound_names(const Node& statement, Visit visit) {
    const auto& children = statement.children;
    switch (statement.kind) {
        case Syntax::Assign:
        case Syntax::AugAssign:
            for (const Node* target : statement.rest()) target_names(*target, visit);
            return;
        case Syntax::Declaration:
            if (children[0]) target_names(statement[1], visit);
            return;
        case Syntax::Function:
        case Syntax::Class: return visit(statement.text);
        case Syntax::Import:
            return visit(children[0] ? statement[0].text : statement.text.substr(0, statement.text.find('.')));
        case Syntax::ImportFrom: return visit(statement[children[1] ? 1 : 0].text);
        case Syntax::For: target_names(statement[3], visit); [[fallthrough]];
        case Syntax::Block:
        case Syntax::If:
        case Syntax::While:
        case Syntax::Try:
        case Syntax::Handler:
        case Syntax::With:
        case Syntax::Match:
        case Syntax::Case:
            for (const Node* child : children) {
                if (child) visit_bound_names(*child, visit);
            }
            return;
        default: return;
    }
}

}  // namespace weft::frontend
