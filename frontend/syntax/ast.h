#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <string_view>

#include "ir/diagnostics/source.h"

namespace weft::frontend {

/// Each kind lists its children in brackets, `?` marking one that may be null, and says what its text is.
enum class Syntax : uint8_t {
    // Expressions.
    Name,    ///< The name.
    Number,  ///< As written.
    String,  ///< Its value, escapes resolved. Bytes too.
    True,
    False,
    None,
    Ellipsis,
    FormatString,   ///< (String or Field...)
    Field,          ///< (value, FormatString?) of an f-string; the conversion after `!`.
    Tuple,          ///< (items...)
    List,           ///< (items...)
    Set,            ///< (items...)
    Dict,           ///< (Pair or DoubleStarred...)
    Pair,           ///< (key, value)
    Comprehension,  ///< (element or Pair, ForClause or condition...); the opening bracket.
    ForClause,      ///< (target, iterable)
    Attribute,      ///< (value); the attribute.
    Subscript,      ///< (value, index)
    Slice,          ///< (start?, stop?, step?)
    Call,           ///< (callee, arguments...)
    Keyword,        ///< (value); the keyword.
    Starred,        ///< (value)
    DoubleStarred,  ///< (value)
    Unary,          ///< (operand), with `op`.
    Arithmetic,     ///< (first, Link...), folded from the left. A flat chain keeps long sums off the stack.
    Comparison,     ///< (first, Link...)
    Link,           ///< (right operand), with `op`. Located from the start of its chain.
    And,            ///< (operands...)
    Or,             ///< (operands...)
    Conditional,    ///< (condition, if true, if false)
    Named,          ///< (Name, value) of `:=`.
    Suspend,        ///< (value?); `yield`, `yield from` or `await`.

    // Definitions.
    Lambda,     ///< As a Function whose body is a Return.
    Function,   ///< (Group of decorators, Group of Parameters, result annotation?, Block); the name.
    Class,      ///< (Group of decorators, Group of bases, null, Block); the name.
    Parameter,  ///< (annotation?, default?); the name, empty for a lone `*`. `op` is Mul for `*`, Pow for `**`.
    Group,      ///< (anything...)

    // Statements. Any expression is one too.
    Block,        ///< (statements...)
    Assign,       ///< (value, targets...)
    AugAssign,    ///< (value, target), with `op`.
    Declaration,  ///< (value?, target, annotation)
    If,           ///< (condition, Block, condition, Block, ...), where the condition of an `else` is null.
    While,        ///< (condition, Block, else Block?)
    For,          ///< (iterable, Block, else Block?, target)
    Return,       ///< (value?)
    Pass,
    Break,
    Continue,
    Assert,      ///< (condition, message?)
    Raise,       ///< (exception?)
    Delete,      ///< (targets...)
    Global,      ///< (Names...); `global` or `nonlocal`.
    Import,      ///< (Name after `as`?); the dotted module. One for each module in the statement.
    ImportFrom,  ///< (Name or `*`, Name after `as`?); the module with its leading dots. One for each name.
    Try,         ///< (Block, else Block?, finally Block?, Handler...)
    Handler,     ///< (Block, exception type?, Name after `as`?)
    With,        ///< (Block, Assign or expression...)
    Match,       ///< (subject, Case...)
    Case,        ///< (pattern?, guard?, Block). A pattern is a Name, a value or an Or of these; others are null.
};

enum class Operator : uint8_t {
    Add,
    Sub,
    Mul,
    MatMul,
    Div,
    FloorDiv,
    Mod,
    Pow,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    In,
    NotIn,
    Is,
    IsNot,
    Neg,
    Pos,
    Invert,
    Not,
};

std::string_view get_operator_symbol(Operator op);
/// The builtin that a kernel calls for it; empty for `in` and `is`.
std::string_view builtin_name(Operator op);

/// A node of the syntax tree. One shape for all kinds keeps searches through the tree generic.
struct Node {
    Syntax kind;
    Operator op = Operator::Add;
    uint16_t height = 1;
    ir::Location location;
    std::string_view text;
    llvm::ArrayRef<const Node*> children;

    bool is(Syntax expected_kind) const { return kind == expected_kind; }
    const Node& operator[](size_t n) const { return *children[n]; }
    /// The children after the first.
    llvm::ArrayRef<const Node*> rest() const { return children.drop_front(); }

    // The parts of a definition.
    llvm::ArrayRef<const Node*> decorators() const { return children[0]->children; }
    llvm::ArrayRef<const Node*> parameters() const { return children[1]->children; }
    const Node* result_annotation() const { return children[2]; }
    const Node& body() const { return *children[3]; }
};

constexpr bool is_definition(Syntax kind) { return kind >= Syntax::Lambda && kind <= Syntax::Class; }

/// Whether the predicate holds for a node or one below it.
bool any_node(const Node& node, llvm::function_ref<bool(const Node&)> predicate);

/// `c` of `a.b.c`, `a.b.c(...)` or `c`; otherwise nothing.
std::string_view last_name(const Node& node);

/// `a` of `a.b[c].d`, or null.
const Node* root_name(const Node& node);

/// Visits the names that a statement, or one nested in it, binds in the scope where it stands.
void visit_bound_names(const Node& statement, llvm::function_ref<void(std::string_view name)> visit);

}  // namespace weft::frontend
