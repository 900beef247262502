#include "frontend/limits.h"
#include "frontend/syntax/parser.h"

namespace weft::frontend {

using Kind = Token::Kind;

/// Up to the end of a block or of the file.
void Parser::statements(Nodes& into) {
    while (!at(Kind::End) && !at(Kind::Dedent)) {
        const size_t first = next_;
        try {
            statement(into);
        } catch (const CompileError& failure) {
            if (errors_.size() < limits::errors) errors_.push_back(failure.diagnostics().front());
            skip_statement(first);
        }
    }
}

/// Passes over the statement that starts at a token, with its blocks and later clauses.
void Parser::skip_statement(size_t first) {
    next_ = errors_.size() < limits::errors ? first : tokens_.size() - 1;
    for (int level = 0; !at(Kind::End);) {
        const Kind taken = tokens_[next_++].kind;
        level += (taken == Kind::Indent) - (taken == Kind::Dedent);
        const bool goes_on = at(Kind::Indent) || at("else") || at("elif") || at("except") || at("finally");
        if (level == 0 && (taken == Kind::Newline || taken == Kind::Dedent) && !goes_on) return;
    }
}

void Parser::statement(Nodes& into) {
    if (const Node* compound = compound_statement()) return into.push_back(compound);
    simple_statements(into);
}

void Parser::simple_statements(Nodes& into) {
    do {
        if (at("import") || at("from")) {
            imports(into);
        } else {
            into.push_back(simple_statement());
        }
    } while (accept(";") && !at(Kind::Newline));
    if (!accept(Kind::Newline)) expected("the end of the statement");
}

const Node* Parser::simple_statement() {
    const Token& first = peek();
    const uint32_t begin = first.begin;
    if (accept("pass")) return make(Syntax::Pass, begin);
    if (accept("break")) return make(Syntax::Break, begin);
    if (accept("continue")) return make(Syntax::Continue, begin);
    if (accept("return")) return make(Syntax::Return, begin, {at_expression() ? expressions() : nullptr});
    if (accept("del")) return make(Syntax::Delete, begin, {targets()});
    if (accept("assert")) {
        const Node* condition = expression();
        return make(Syntax::Assert, begin, {condition, accept(",") ? expression() : nullptr});
    }
    if (accept("raise")) {
        const Node* exception = at_expression() ? expression() : nullptr;
        if (accept("from")) expression();
        return make(Syntax::Raise, begin, {exception});
    }
    if (accept("global") || accept("nonlocal")) {
        Nodes names{name()};
        while (accept(",")) names.push_back(name());
        return make(Syntax::Global, begin, names, text(first));
    }
    if (at("type") && at(Kind::Name, 1)) {
        ++next_;
        const Node* alias = name();
        type_parameters();
        expect("=");
        return make(Syntax::Assign, begin, {expression(), alias});
    }
    return assignment();
}

const Node* Parser::assignment() {
    const uint32_t begin = start();
    const Node* first = expressions();
    if (at("=")) {
        Nodes parts{first};
        while (accept("=")) {
            check_target(*parts[0]);
            parts.push_back(parts[0]);
            parts[0] = expressions();
        }
        return make(Syntax::Assign, begin, parts);
    }
    const auto single_target = [&] {
        if (first->is(Syntax::Tuple) || first->is(Syntax::List) || first->is(Syntax::Starred)) {
            fail(first->location, "'{}' expects a single target", text(peek()));
        }
        check_target(*first);
        ++next_;
    };
    if (at(":")) {
        single_target();
        const Node* annotation = expression();
        return make(Syntax::Declaration, begin, {accept("=") ? expressions() : nullptr, first, annotation});
    }
    const std::string_view symbol = at(Kind::Symbol) ? text(peek()) : "";
    for (int n = 0; symbol.ends_with('=') && n <= static_cast<int>(Operator::Shr); ++n) {
        const auto op = static_cast<Operator>(n);
        if (get_operator_symbol(op) != symbol.substr(0, symbol.size() - 1)) continue;
        single_target();
        return make(Syntax::AugAssign, begin, {expressions(), first}, {}, op);
    }
    return first;
}

std::string Parser::dotted_name() {
    std::string path(name()->text);
    while (accept(".")) path.append(".").append(name()->text);
    return path;
}

void Parser::imports(Nodes& into) {
    const auto alias = [&] { return accept("as") ? name() : nullptr; };
    if (accept("import")) {
        do {
            const uint32_t begin = start();
            const std::string_view module = keep(dotted_name());
            into.push_back(make(Syntax::Import, begin, {alias()}, module));
        } while (accept(","));
        return;
    }
    expect("from");
    std::string path;
    while (at(".") || at("...")) path += text(tokens_[next_++]);
    if (path.empty() || !at("import")) path += dotted_name();
    expect("import");
    const std::string_view module = keep(path);
    const auto one_name = [&] {
        const uint32_t begin = start();
        const Node* imported = accept("*") ? make(Syntax::Name, begin, {}, "*") : name();
        into.push_back(make(Syntax::ImportFrom, begin, {imported, alias()}, module));
    };
    if (accept("(")) return comma_list(")", one_name);
    do {
        one_name();
    } while (accept(","));
}

const Node* Parser::block() {
    if (at("=")) fail(error(location(peek()), "expected ':', found '='").help("compare with '=='"));
    expect(":");
    const uint32_t begin = start();
    Nodes body;
    if (accept(Kind::Newline)) {
        if (!accept(Kind::Indent)) fail(location(peek()), "expected an indented block");
        statements(body);
        accept(Kind::Dedent);
    } else {
        simple_statements(body);
    }
    return make(Syntax::Block, begin, body);
}

const Node* Parser::optional_block(std::string_view keyword) { return accept(keyword) ? block() : nullptr; }

/// Null if the next statement is a simple one. A compound statement is located at its first word.
const Node* Parser::compound_statement() {
    if (at("@") || at("def") || at("class") || (at("async") && at("def", 1))) return definition();
    if (at("async") && (at("for", 1) || at("with", 1))) ++next_;
    const Token& keyword = peek();
    const Node* whole = nullptr;
    if (at("if")) {
        whole = if_statement();
    } else if (accept("while")) {
        whole = make(Syntax::While, keyword.begin, {named_expression(), block(), optional_block("else")});
    } else if (accept("for")) {
        const Node* target = targets();
        expect("in");
        whole = make(Syntax::For, keyword.begin, {expressions(), block(), optional_block("else"), target});
    } else if (at("try")) {
        whole = try_statement();
    } else if (at("with")) {
        whole = with_statement();
    } else if (at("match")) {
        whole = match_statement();
    }
    if (!whole) return nullptr;
    Node* located = new (arena_) Node(*whole);
    located->location = location(keyword);
    return located;
}

/// Located at its name.
const Node* Parser::definition() {
    const uint32_t begin = start();
    Nodes decorators;
    while (accept("@")) {
        decorators.push_back(named_expression());
        if (!accept(Kind::Newline)) expected("the end of the decorator");
    }
    const Node* decorated = make(Syntax::Group, begin, decorators);
    const bool is_class = accept("class");
    if (!is_class && !(accept("async"), accept("def"))) expected("'def' or 'class'");
    const Node* called = name();
    type_parameters();
    const Node *inputs = nullptr, *result = nullptr;
    if (is_class) {
        Nodes bases;
        if (accept("(")) arguments(bases);
        inputs = make(Syntax::Group, begin, bases);
    } else {
        expect("(");
        inputs = parameters(")");
        if (accept("->")) result = expression();
    }
    Node* whole =
        make(is_class ? Syntax::Class : Syntax::Function, begin, {decorated, inputs, result, block()}, called->text);
    whole->location = called->location;
    return whole;
}

void Parser::type_parameters() {
    if (!accept("[")) return;
    comma_list("]", [&] {
        if (!accept("*")) accept("**");
        name();
        if (accept(":")) expression();
        if (accept("=")) item();
    });
}

const Node* Parser::if_statement() {
    const uint32_t begin = tokens_[next_++].begin;
    Nodes arms;
    do {
        arms.append({named_expression(), block()});
    } while (accept("elif"));
    if (accept("else")) arms.append({nullptr, block()});
    return make(Syntax::If, begin, arms);
}

const Node* Parser::try_statement() {
    const uint32_t begin = tokens_[next_++].begin;
    Nodes parts{block(), nullptr, nullptr};
    if (!at("except") && !at("finally")) expected("'except' or 'finally'");
    while (accept("except")) {
        const uint32_t from = start();
        accept("*");
        const Node* type = at(":") ? nullptr : bare_tuple(&Parser::expression);
        const Node* alias = accept("as") ? name() : nullptr;
        parts.push_back(make(Syntax::Handler, from, {block(), type, alias}));
    }
    parts[1] = optional_block("else");
    parts[2] = optional_block("finally");
    return make(Syntax::Try, begin, parts);
}

const Node* Parser::with_statement() {
    const uint32_t begin = tokens_[next_++].begin;
    Nodes parts{nullptr};
    const auto context = [&] {
        const uint32_t from = start();
        parts.push_back(item());
        if (!accept("as")) return;
        const Node* target = target_item();
        check_target(*target);
        parts.back() = make(Syntax::Assign, from, {parts.back(), target});
    };
    // Brackets hold the items if the colon follows them at once and they are no generator.
    size_t ahead = 0;
    bool bracketed = at("(");
    for (int level = 0; bracketed && (ahead == 0 || level > 0); ++ahead) {
        level +=
            (at("(", ahead) || at("[", ahead) || at("{", ahead)) - (at(")", ahead) || at("]", ahead) || at("}", ahead));
        bracketed = level != 1 || !(at("for", ahead) || at("yield", ahead));
    }
    if (bracketed && at(":", ahead)) {
        ++next_;
        comma_list(")", context);
    } else {
        do {
            context();
        } while (accept(","));
    }
    parts[0] = block();
    return make(Syntax::With, begin, parts);
}

/// Null where `match` is a name: only the statement ends its line with a colon.
const Node* Parser::match_statement() {
    size_t end = 1;
    while (!at(Kind::Newline, end) && !at(Kind::End, end)) ++end;
    if (!at(":", end - 1)) return nullptr;
    const uint32_t begin = tokens_[next_++].begin;
    Nodes parts{expressions()};
    expect(":");
    if (!accept(Kind::Newline) || !accept(Kind::Indent)) expected("an indented 'case'");
    do {
        const uint32_t from = start();
        expect("case");
        const Node* expected_kind = bare_tuple(&Parser::pattern);
        const Node* guard = accept("if") ? named_expression() : nullptr;
        parts.push_back(
            make(Syntax::Case, from,
                 {expected_kind && expected_kind->is(Syntax::Tuple) ? nullptr : expected_kind, guard, block()}));
    } while (!accept(Kind::Dedent));
    return make(Syntax::Match, begin, parts);
}

const Node* Parser::pattern() {
    const uint32_t begin = start();
    Nodes choices;
    do {
        choices.push_back(nested(&Parser::closed_pattern));
    } while (accept("|"));
    if ((accept("as") && name()) || llvm::is_contained(choices, nullptr)) return nullptr;
    return choices.size() == 1 ? choices[0] : make(Syntax::Or, begin, choices);
}

const Node* Parser::closed_pattern() {
    const auto entry = [&] {
        if (at(Kind::Name) && at("=", 1)) next_ += 2;
        pattern();
        if (accept(":")) pattern();
    };
    const uint32_t begin = start();
    if (accept("*") || accept("**")) return name(), nullptr;
    if (at(Kind::Name)) {
        const Node* value = name();
        while (accept(".")) value = make(Syntax::Attribute, begin, {value}, name_text());
        if (!at("(")) return value;
    }
    const std::string_view closer = accept("(") ? ")" : accept("[") ? "]" : accept("{") ? "}" : "";
    constexpr int precedence_of_sums = 4;
    if (closer.empty()) return arithmetic(precedence_of_sums);
    comma_list(closer, entry);
    return nullptr;
}

}  // namespace weft::frontend
