#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringSwitch.h>

#include "frontend/syntax/parser.h"

namespace weft::frontend {
namespace {

using Kind = Token::Kind;

struct Infix {
    Operator op;
    int precedence;
};

/// A negative precedence for what is no such operator. `**` is parsed with the unary operators.
Infix infix(llvm::StringRef symbol) {
    return llvm::StringSwitch<Infix>(symbol)
        .Case("|", {Operator::Or, 0})
        .Case("^", {Operator::Xor, 1})
        .Case("&", {Operator::And, 2})
        .Case("<<", {Operator::Shl, 3})
        .Case(">>", {Operator::Shr, 3})
        .Case("+", {Operator::Add, 4})
        .Case("-", {Operator::Sub, 4})
        .Case("*", {Operator::Mul, 5})
        .Case("@", {Operator::MatMul, 5})
        .Case("/", {Operator::Div, 5})
        .Case("//", {Operator::FloorDiv, 5})
        .Case("%", {Operator::Mod, 5})
        .Default({Operator::Add, -1});
}

}  // namespace

bool Parser::at_expression() const {
    if (!at(Kind::Symbol)) return peek().kind <= Kind::FormatStart;
    return llvm::StringSwitch<bool>(text(peek()))
        .Cases({"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "yield"}, true)
        .Cases({"True", "False", "None"}, true)
        .Default(false);
}

const Node* Parser::bare_tuple(Rule item) {
    const uint32_t begin = start();
    const Node* first = (this->*item)();
    if (!at(",")) return first;
    Nodes items{first};
    while (accept(",") && (at_expression() || (item == &Parser::slice && at(":")))) items.push_back((this->*item)());
    return make(Syntax::Tuple, begin, items);
}

const Node* Parser::expressions() {
    const uint32_t begin = start();
    if (!accept("yield")) return bare_tuple(&Parser::item);
    if (accept("from")) return make(Syntax::Suspend, begin, {expression()}, "yield from");
    return make(Syntax::Suspend, begin, {at_expression() ? bare_tuple(&Parser::item) : nullptr}, "yield");
}

const Node* Parser::item() {
    const uint32_t begin = start();
    return accept("*") ? make(Syntax::Starred, begin, {expression()}) : named_expression();
}

const Node* Parser::named_expression() {
    if (!at(Kind::Name) || !at(":=", 1)) return expression();
    const uint32_t begin = start();
    const Node* target = name();
    ++next_;
    return make(Syntax::Named, begin, {target, expression()});
}

const Node* Parser::expression() { return nested(at("lambda") ? &Parser::lambda : &Parser::conditional); }

const Node* Parser::conditional() {
    const uint32_t begin = start();
    const Node* value = disjunction();
    if (!accept("if")) return value;
    const Node* condition = disjunction();
    expect("else");
    return make(Syntax::Conditional, begin, {condition, value, expression()});
}

const Node* Parser::lambda() {
    const uint32_t begin = start();
    ++next_;
    const Node* declared = parameters(":");
    const uint32_t body = start();
    const Node* result = make(Syntax::Return, body, {expression()});
    return make(Syntax::Lambda, begin, {make(Syntax::Group, begin), declared, nullptr, result}, "lambda");
}

const Node* Parser::logical(Syntax kind, std::string_view word, Rule operand) {
    const uint32_t begin = start();
    const Node* first = (this->*operand)();
    if (!at(word)) return first;
    Nodes operands{first};
    while (accept(word)) operands.push_back((this->*operand)());
    return make(kind, begin, operands);
}

const Node* Parser::disjunction() { return logical(Syntax::Or, "or", &Parser::conjunction); }
const Node* Parser::conjunction() { return logical(Syntax::And, "and", &Parser::inversion); }

const Node* Parser::inversion() {
    const uint32_t begin = start();
    return accept("not") ? make(Syntax::Unary, begin, {nested(&Parser::inversion)}, {}, Operator::Not) : comparison();
}

std::optional<Operator> Parser::comparison_operator() {
    if (!at(Kind::Symbol)) return std::nullopt;
    if (accept("==")) return Operator::Eq;
    if (accept("!=")) return Operator::Ne;
    if (accept("<")) return Operator::Lt;
    if (accept("<=")) return Operator::Le;
    if (accept(">")) return Operator::Gt;
    if (accept(">=")) return Operator::Ge;
    if (accept("in")) return Operator::In;
    if (accept("is")) return accept("not") ? Operator::IsNot : Operator::Is;
    if (!at("not") || !at("in", 1)) return std::nullopt;
    next_ += 2;
    return Operator::NotIn;
}

const Node* Parser::comparison() {
    const uint32_t begin = start();
    Nodes chain{arithmetic()};
    while (const std::optional<Operator> op = comparison_operator()) {
        chain.push_back(make(Syntax::Link, begin, {arithmetic()}, {}, *op));
    }
    return chain.size() == 1 ? chain[0] : make(Syntax::Comparison, begin, chain);
}

const Node* Parser::arithmetic(int lowest_precedence) {
    const uint32_t begin = start();
    Nodes chain{factor()};
    while (at(Kind::Symbol)) {
        const auto [op, precedence] = infix(text(peek()));
        if (precedence < lowest_precedence) break;
        ++next_;
        chain.push_back(make(Syntax::Link, begin, {arithmetic(precedence + 1)}, {}, op));
    }
    return chain.size() == 1 ? chain[0] : make(Syntax::Arithmetic, begin, chain);
}

const Node* Parser::factor() {
    const uint32_t begin = start();
    if (at("-") || at("+") || at("~")) {
        const Operator op = at("-") ? Operator::Neg : at("+") ? Operator::Pos : Operator::Invert;
        ++next_;
        return make(Syntax::Unary, begin, {nested(&Parser::factor)}, {}, op);
    }
    const Node* base = accept("await") ? make(Syntax::Suspend, begin, {primary()}, "await") : primary();
    if (!accept("**")) return base;
    const Node* link = make(Syntax::Link, begin, {nested(&Parser::factor)}, {}, Operator::Pow);
    return make(Syntax::Arithmetic, begin, {base, link});
}

const Node* Parser::primary() {
    const uint32_t begin = start();
    const Node* value = atom();
    for (;;) {
        if (accept(".")) {
            value = make(Syntax::Attribute, begin, {value}, name_text());
        } else if (accept("(")) {
            Nodes parts{value};
            arguments(parts);
            value = make(Syntax::Call, begin, parts);
        } else if (accept("[")) {
            const Node* index = bare_tuple(&Parser::slice);
            expect("]");
            value = make(Syntax::Subscript, begin, {value, index});
        } else {
            return value;
        }
    }
}

const Node* Parser::atom() {
    const Token& token = peek();
    if (at(Kind::Name)) return name();
    if (accept(Kind::Number)) return make(Syntax::Number, token.begin, {}, text(token));
    if (at(Kind::String) || at(Kind::FormatStart)) return strings();
    if (at("(")) return display(")");
    if (at("[")) return display("]");
    if (at("{")) return display("}");
    if (accept("True")) return make(Syntax::True, token.begin);
    if (accept("False")) return make(Syntax::False, token.begin);
    if (accept("None")) return make(Syntax::None, token.begin);
    if (accept("...")) return make(Syntax::Ellipsis, token.begin);
    expected("an expression");
}

/// Whatever stands in brackets of its own: a group, tuple, list, set, dictionary or comprehension.
const Node* Parser::display(std::string_view closer) {
    const Token& opener = tokens_[next_++];
    const bool round = closer == ")", curly = closer == "}";
    Nodes items;
    bool has_comma = false;
    while (!accept(closer)) {
        items.push_back(curly ? dictionary_item() : round && at("yield") ? expressions() : item());
        if (items.size() == 1 && (at("for") || at("async"))) {
            const Node* whole = comprehension(items[0], opener.begin, text(opener));
            expect(closer);
            return make(Syntax::Comprehension, opener.begin, whole->children, whole->text);
        }
        has_comma = accept(",");
        if (!has_comma && !at(closer)) expected(fmt::format("',' or '{}'", closer));
    }
    if (round && items.size() == 1 && !has_comma) return items[0];
    if (!curly) return make(round ? Syntax::Tuple : Syntax::List, opener.begin, items);
    const auto is_entry = [](const Node* node) { return node->is(Syntax::Pair) || node->is(Syntax::DoubleStarred); };
    for (const Node* node : items) {
        if (is_entry(node) != is_entry(items[0])) fail(node->location, "either all items have a key, or none has");
    }
    return make(items.empty() || is_entry(items[0]) ? Syntax::Dict : Syntax::Set, opener.begin, items);
}

const Node* Parser::dictionary_item() {
    const uint32_t begin = start();
    if (accept("**")) return make(Syntax::DoubleStarred, begin, {expression()});
    const Node* key = item();
    return accept(":") ? make(Syntax::Pair, begin, {key, expression()}) : key;
}

const Node* Parser::comprehension(const Node* element, uint32_t begin, std::string_view bracket) {
    Nodes parts{element};
    while (at("for") || at("async")) {
        const uint32_t clause = start();
        accept("async");
        expect("for");
        const Node* target = targets();
        expect("in");
        parts.push_back(make(Syntax::ForClause, clause, {target, nested(&Parser::disjunction)}));
        while (accept("if")) parts.push_back(nested(&Parser::disjunction));
    }
    return make(Syntax::Comprehension, begin, parts, bracket);
}

const Node* Parser::target_item() {
    const uint32_t begin = start();
    return accept("*") ? make(Syntax::Starred, begin, {primary()}) : primary();
}

const Node* Parser::targets() {
    const Node* target = bare_tuple(&Parser::target_item);
    check_target(*target);
    return target;
}

void Parser::check_target(const Node& target) const {
    if (target.is(Syntax::Tuple) || target.is(Syntax::List) || target.is(Syntax::Starred)) {
        for (const Node* part : target.children) check_target(*part);
    } else if (!target.is(Syntax::Name) && !target.is(Syntax::Attribute) && !target.is(Syntax::Subscript)) {
        fail(target.location, "cannot assign to '{}'", excerpt(target.location));
    }
}

const Node* Parser::slice() {
    const uint32_t begin = start();
    const Node* first = at(":") ? nullptr : item();
    if (!accept(":")) return first;
    const Node* stop = at_expression() ? expression() : nullptr;
    const Node* step = accept(":") && at_expression() ? expression() : nullptr;
    return make(Syntax::Slice, begin, {first, stop, step});
}

void Parser::arguments(Nodes& into) {
    llvm::SmallDenseSet<llvm::StringRef> keywords;
    comma_list(")", [&] {
        const Token& first = peek();
        if (accept("**")) return into.push_back(make(Syntax::DoubleStarred, first.begin, {expression()}));
        if (at(Kind::Name) && at("=", 1)) {
            if (!keywords.insert(text(first)).second) fail(location(first), "'{}' is given twice", text(first));
            next_ += 2;
            return into.push_back(make(Syntax::Keyword, first.begin, {expression()}, text(first)));
        }
        const Node* value = item();
        if (!keywords.empty() && !value->is(Syntax::Starred)) {
            fail(value->location, "a positional argument cannot follow a keyword argument");
        }
        into.push_back(at("for") || at("async") ? comprehension(value, first.begin, "(") : value);
    });
}

const Node* Parser::parameters(std::string_view closer) {
    const uint32_t list = start();
    Nodes declared;
    llvm::SmallDenseSet<llvm::StringRef> names;
    comma_list(closer, [&] {
        const uint32_t begin = start();
        if (accept("/")) return;
        const Operator stars = accept("*") ? Operator::Mul : accept("**") ? Operator::Pow : Operator::Add;
        const Node* called = stars == Operator::Mul && at(",") ? nullptr : name();
        if (called && !names.insert(called->text).second) {
            fail(called->location, "two parameters are called '{}'", called->text);
        }
        const Node* annotation = closer == ")" && accept(":") ? item() : nullptr;
        const Node* fallback = accept("=") ? expression() : nullptr;
        declared.push_back(make(Syntax::Parameter, begin, {annotation, fallback}, called ? called->text : "", stars));
    });
    return make(Syntax::Group, list, declared);
}

}  // namespace weft::frontend
