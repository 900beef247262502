#include "frontend/syntax/parser.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringRef.h>

#include "frontend/limits.h"

namespace weft::frontend {
namespace {

[[noreturn]] void too_deep(Location at) { fail(at, "this is nested more than {} deep", limits::syntax_depth); }

}  // namespace

const Node& parse_file(const ir::SourceFile& file, llvm::BumpPtrAllocator& arena) {
    return Parser(file, arena).whole_file();
}

const Node& parse_expression(const ir::SourceFile& file, llvm::BumpPtrAllocator& arena) {
    return Parser(file, arena).whole_expression();
}

Parser::Parser(const ir::SourceFile& file, llvm::BumpPtrAllocator& arena)
    : file_(file), source_(file.text().data()), arena_(arena), tokens_(tokenize(file)) {}

const Node& Parser::whole_file() {
    Nodes body;
    statements(body);
    if (!errors_.empty()) throw CompileError(std::move(errors_));
    return *make(Syntax::Block, 0, body);
}

const Node& Parser::whole_expression() {
    accept(Token::Kind::Indent);
    const Node* value = expressions();
    if (!accept(Token::Kind::Newline) || !(accept(Token::Kind::Dedent), at(Token::Kind::End))) {
        expected("the end of the expression");
    }
    return *value;
}

void Parser::expect(std::string_view symbol) {
    if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
}

std::string_view Parser::name_text() {
    if (!at(Token::Kind::Name)) expected("a name");
    return text(tokens_[next_++]);
}

const Node* Parser::name() {
    const uint32_t begin = start();
    return make(Syntax::Name, begin, {}, name_text());
}

void Parser::expected(std::string_view what) const {
    if (at(Token::Kind::Newline) || at(Token::Kind::End)) {
        const uint32_t end = next_ ? tokens_[next_ - 1].end : 0;
        fail({&file_, end, end}, "expected {} before the end of the line", what);
    }
    if (at(Token::Kind::Indent)) fail(location(peek()), "this line is indented, but no block begins before it");
    if (at(Token::Kind::Dedent)) fail(location(peek()), "expected {}", what);
    fail(location(peek()), "expected {}, found '{}'", what, excerpt(location(peek())));
}

Node* Parser::make(Syntax kind, uint32_t begin, llvm::ArrayRef<const Node*> children, std::string_view text,
                   Operator op) {
    const Location where{&file_, begin, std::max(begin, next_ ? tokens_[next_ - 1].end : 0)};
    uint16_t below = 0;
    for (const Node* child : children) below = std::max<uint16_t>(below, child ? child->height : 0);
    if (below >= limits::syntax_depth) too_deep(where);
    if (!children.empty()) children = children.copy(arena_);
    return new (arena_) Node{kind, op, static_cast<uint16_t>(below + 1), where, text, children};
}

std::string_view Parser::keep(std::string_view text) { return llvm::StringRef(text).copy(arena_); }

const Node* Parser::nested(Rule rule) {
    if (depth_ == limits::syntax_depth) too_deep(location(peek()));
    ++depth_;
    const llvm::scope_exit leave([this] { --depth_; });
    return (this->*rule)();
}

void Parser::comma_list(std::string_view closer, llvm::function_ref<void()> item) {
    while (!accept(closer)) {
        item();
        if (!accept(",") && !at(closer)) expected(fmt::format("',' or '{}'", closer));
    }
}

}  // namespace weft::frontend
