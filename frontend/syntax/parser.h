#pragma once

#include <llvm/ADT/SmallVector.h>

#include "frontend/errors.h"
#include "frontend/syntax/lexer.h"
#include "frontend/syntax/parse.h"

namespace weft::frontend {

/// Recursive descent over the tokens of one file. Private to this directory; parse.h is the interface.
class Parser {
public:
    Parser(const ir::SourceFile& file, llvm::BumpPtrAllocator& arena);

    const Node& whole_file();
    const Node& whole_expression();

private:
    using Nodes = llvm::SmallVector<const Node*, 4>;
    using Rule = const Node* (Parser::*)();

    // Tokens and nodes: parser.cpp.
    const Token& peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
    std::string_view text(const Token& token) const { return {source_ + token.begin, token.end - token.begin}; }
    Location location(const Token& token) const { return {&file_, token.begin, token.end}; }
    bool at(Token::Kind kind, size_t ahead = 0) const { return peek(ahead).kind == kind; }
    /// Also finds the soft keywords, which are names.
    bool at(std::string_view word, size_t ahead = 0) const {
        return peek(ahead).kind <= Token::Kind::Symbol && text(peek(ahead)) == word;
    }
    template <class What>
    bool accept(What what) {
        return at(what) && (++next_, true);
    }
    uint32_t start() const { return peek().begin; }
    void expect(std::string_view symbol);
    std::string_view name_text();
    const Node* name();
    [[noreturn]] void expected(std::string_view what) const;
    /// A node that reaches from `begin` to the end of the last token taken.
    Node* make(Syntax kind, uint32_t begin, llvm::ArrayRef<const Node*> children = {}, std::string_view text = {},
               Operator op = Operator::Add);
    std::string_view keep(std::string_view text);
    /// Applies a rule, counting it against the limit on nesting.
    const Node* nested(Rule rule);
    /// Items up to and including `closer`, separated by commas, with an optional last comma.
    void comma_list(std::string_view closer, llvm::function_ref<void()> item);

    // parse_expressions.cpp
    bool at_expression() const;
    /// One item, or a Tuple of several without brackets.
    const Node* bare_tuple(Rule item);
    const Node* expressions();
    const Node* item();
    const Node* named_expression();
    const Node* expression();
    const Node* conditional();
    const Node* lambda();
    const Node* logical(Syntax kind, std::string_view word, Rule operand);
    const Node* disjunction();
    const Node* conjunction();
    const Node* inversion();
    const Node* comparison();
    std::optional<Operator> comparison_operator();
    const Node* arithmetic(int lowest_precedence = 0);
    const Node* factor();
    const Node* primary();
    const Node* atom();
    const Node* display(std::string_view closer);
    const Node* dictionary_item();
    const Node* comprehension(const Node* element, uint32_t begin, std::string_view bracket);
    const Node* target_item();
    const Node* targets();
    void check_target(const Node& target) const;
    const Node* slice();
    void arguments(Nodes& into);
    const Node* parameters(std::string_view closer);

    // parse_strings.cpp
    const Node* strings();
    void format_pieces(Nodes& into, bool raw);
    void format_field(Nodes& into, bool raw);

    // parse_statements.cpp
    void statements(Nodes& into);
    void skip_statement(size_t first);
    void statement(Nodes& into);
    void simple_statements(Nodes& into);
    const Node* simple_statement();
    const Node* assignment();
    void imports(Nodes& into);
    std::string dotted_name();
    const Node* block();
    const Node* optional_block(std::string_view keyword);
    const Node* compound_statement();
    const Node* definition();
    void type_parameters();
    const Node* if_statement();
    const Node* try_statement();
    const Node* with_statement();
    const Node* match_statement();
    const Node* pattern();
    const Node* closed_pattern();

    const ir::SourceFile& file_;
    const char* source_;
    llvm::BumpPtrAllocator& arena_;
    std::vector<Token> tokens_;
    size_t next_ = 0;
    int depth_ = 0;
    std::vector<Diagnostic> errors_;
};

}  // namespace weft::frontend
