#include "frontend/syntax/lexer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include "frontend/errors.h"
#include "frontend/limits.h"

namespace weft::frontend {
namespace {

using Kind = Token::Kind;

bool is_keyword(llvm::StringRef word) {
    return llvm::StringSwitch<bool>(word)
        .Cases({"False", "None", "True", "and", "as", "assert", "async", "await", "break", "class"}, true)
        .Cases({"continue", "def", "del", "elif", "else", "except", "finally", "for", "from", "global"}, true)
        .Cases({"if", "import", "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return"}, true)
        .Cases({"try", "while", "with", "yield"}, true)
        .Default(false);
}

bool is_string_prefix(llvm::StringRef word) {
    return llvm::StringSwitch<bool>(word)
        .CasesLower({"r", "u", "b", "f", "t", "rb", "br", "rf", "fr", "rt", "tr"}, true)
        .Default(false);
}

/// Rules out the spaces, dashes, quotes and signs that come with text pasted from a document.
bool can_be_in_name(uint32_t c) {
    const bool latin_sign = (c <= 0xBF && c != 0xAA && c != 0xB5 && c != 0xB7 && c != 0xBA) || c == 0xD7 || c == 0xF7;
    const bool sign = (c >= 0x2000 && c <= 0x206F) || (c >= 0x2190 && c <= 0x2BFF) || (c >= 0x3000 && c <= 0x3004) ||
                      (c >= 0xFF01 && c <= 0xFF0F) || (c >= 0xFF1A && c <= 0xFF20) || (c >= 0x1F300 && c <= 0x1FAFF);
    return !latin_sign && !sign && llvm::sys::unicode::isPrintable(static_cast<int>(c));
}

bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_name_byte(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

class Lexer {
public:
    explicit Lexer(const ir::SourceFile& file) : file_(file), text_(file.text()) {}

    std::vector<Token> run() {
        if (text_.size() > limits::source_bytes) {
            fail(span(0, 0), "the file is larger than the limit of {} MiB", limits::source_bytes >> 20);
        }
        if (const size_t nul = text_.find('\0'); nul != std::string_view::npos) {
            fail(error(span(nul, nul + 1), "the file holds a zero byte, so it is not UTF-8 text")
                     .help("if it is UTF-16, save it as UTF-8"));
        }
        if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
        while (start_line()) {
            while (skip_space(), peek() && !is_line_end(peek())) token();
            if (!brackets_.empty()) unclosed();
            add(Kind::Newline, at_);
        }
        for (; indents_.size() > 1; indents_.pop_back()) add(Kind::Dedent, at_);
        add(Kind::End, at_);
        return std::move(tokens_);
    }

    /// Whether the text ended inside a logical line.
    bool is_unterminated = false;

private:
    /// Measured with tabs as 8 columns and as 1, which must agree on what is deeper.
    struct Indentation {
        uint32_t wide = 0, narrow = 0;
    };
    struct Quote {
        std::string_view mark;
        size_t begin;
        bool raw;
    };

    char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
    bool looking_at(std::string_view text) const { return text_.substr(at_).starts_with(text); }
    Location span(size_t begin, size_t end) const {
        return {&file_, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
    }
    void add(Kind kind, size_t begin) {
        tokens_.push_back({kind, static_cast<uint32_t>(begin), static_cast<uint32_t>(at_)});
    }
    void skip_comment() {
        while (peek() && !is_line_end(peek())) ++at_;
    }
    /// A backslash and the character or line ending after it.
    void skip_escape() { at_ += peek(1) == '\r' && peek(2) == '\n' ? 3 : peek(1) ? 2 : 1; }
    [[noreturn]] void unclosed() {
        is_unterminated = !peek();
        fail(span(brackets_.back(), brackets_.back() + 1), "this '{}' is never closed", text_[brackets_.back()]);
    }

    /// Moves to the first token of the next line that has one.
    bool start_line() {
        Indentation found;
        for (;; ++at_) {
            if (peek() == '#') skip_comment();
            if (peek() == ' ' || peek() == '\t') {
                found = {peek() == ' ' ? found.wide + 1 : found.wide / 8 * 8 + 8, found.narrow + 1};
            } else if (is_line_end(peek()) || peek() == '\f') {
                found = {};
            } else {
                break;
            }
        }
        if (peek()) indent_to(found);
        return peek() != '\0';
    }

    void indent_to(Indentation found) {
        const Location here = span(at_, at_ + 1);
        bool consistent = true;
        if (found.wide > indents_.back().wide) {
            if (indents_.size() > limits::indentation) {
                fail(here, "blocks are nested more than {} deep", limits::indentation);
            }
            consistent = found.narrow > indents_.back().narrow;
            indents_.push_back(found);
            add(Kind::Indent, at_);
        }
        for (; found.wide < indents_.back().wide; indents_.pop_back()) add(Kind::Dedent, at_);
        if (found.wide != indents_.back().wide) fail(here, "this line's indentation matches no enclosing block");
        if (!consistent || found.narrow != indents_.back().narrow) {
            fail(here, "this line mixes tabs and spaces differently from those before it");
        }
    }

    void skip_space() {
        for (;;) {
            const char c = peek();
            if (c == ' ' || c == '\t' || c == '\f' || (is_line_end(c) && !brackets_.empty())) {
                ++at_;
            } else if (c == '#') {
                skip_comment();
            } else if (c == '\\') {
                if (!is_line_end(peek(1))) fail(span(at_, at_ + 1), "a backslash must be the last thing on its line");
                skip_escape();
                is_unterminated = !peek();
            } else {
                return;
            }
        }
    }

    void token() {
        const char c = peek();
        if (llvm::isDigit(c) || (c == '.' && llvm::isDigit(peek(1)))) return number();
        if (c == '"' || c == '\'') return string(at_);
        if (is_name_byte(c)) return word();
        symbol();
    }

    void word() {
        const size_t begin = at_;
        while (is_name_byte(peek())) {
            if (llvm::isASCII(peek())) {
                ++at_;
            } else {
                wide_character();
            }
        }
        const std::string_view text = text_.substr(begin, at_ - begin);
        if ((peek() == '"' || peek() == '\'') && is_string_prefix(text)) return string(begin);
        add(is_keyword(text) ? Kind::Symbol : Kind::Name, begin);
    }

    void wide_character() {
        const auto* const first = reinterpret_cast<const llvm::UTF8*>(text_.data() + at_);
        const llvm::UTF8* next = first;
        llvm::UTF32 code = 0;
        if (llvm::convertUTF8Sequence(&next, first + (text_.size() - at_), &code, llvm::strictConversion)) {
            fail(error(span(at_, at_ + 1), "the byte 0x{:02X} is not valid UTF-8", *first)
                     .help("save the file as UTF-8"));
        }
        const size_t begin = std::exchange(at_, at_ + (next - first));
        if (!can_be_in_name(code)) stray(begin, code);
    }

    [[noreturn]] void stray(size_t begin, uint32_t code) const {
        fail(span(begin, at_), "the character U+{:04X} has no meaning in Python", code);
    }

    /// Digits with single underscores before them.
    bool digits(unsigned radix) {
        const size_t begin = at_;
        while (llvm::hexDigitValue(peek(peek() == '_' ? 1 : 0)) < radix) at_ += peek() == '_' ? 2 : 1;
        return at_ > begin;
    }

    void number() {
        const size_t begin = at_;
        const char marker = peek() == '0' ? llvm::toLower(peek(1)) : '\0';
        bool valid = true;
        if (marker == 'x' || marker == 'o' || marker == 'b') {
            at_ += 2;
            valid = digits(marker == 'x' ? 16 : marker == 'o' ? 8 : 2);
        } else {
            digits(10);
            const std::string_view whole = text_.substr(begin, at_ - begin);
            if (peek() == '.') ++at_, void(llvm::isDigit(peek()) && digits(10));
            const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
            if (llvm::toLower(peek()) == 'e' && llvm::isDigit(peek(1 + sign))) at_ += 1 + sign, digits(10);
            if (llvm::toLower(peek()) == 'j') ++at_;
            const bool is_whole = whole.size() == at_ - begin;
            valid = !is_whole || whole[0] != '0' || whole.find_first_not_of("0_") == std::string_view::npos;
        }
        // A keyword may follow at once, as in `1if a else 0`.
        size_t end = at_;
        while (end < text_.size() && is_name_byte(text_[end])) ++end;
        if (!valid || (end > at_ && !is_keyword(text_.substr(at_, end - at_)))) {
            fail(span(begin, end), "'{}' is not a number", excerpt(span(begin, end)));
        }
        add(Kind::Number, begin);
    }

    void symbol() {
        const size_t begin = at_++;
        const char c = text_[begin];
        switch (c) {
            case '(':
            case '[':
            case '{':
                if (brackets_.size() == limits::brackets) {
                    fail(span(begin, at_), "brackets are nested more than {} deep", limits::brackets);
                }
                brackets_.push_back(begin);
                break;
            case ')': close('(', begin); break;
            case ']': close('[', begin); break;
            case '}': close('{', begin); break;
            case '.': at_ += looking_at("..") ? 2 : 0; break;
            case ',':
            case ';':
            case '~': break;
            case '*':
            case '/':
            case '<':
            case '>': at_ += peek() == c ? 1 : 0; [[fallthrough]];
            case '+':
            case '%':
            case '&':
            case '|':
            case '^':
            case '@':
            case '=':
            case '!':
            case ':': at_ += peek() == '=' ? 1 : 0; break;
            case '-': at_ += peek() == '=' || peek() == '>' ? 1 : 0; break;
            default: stray(begin, c);
        }
        add(Kind::Symbol, begin);
    }

    void close(char opener, size_t begin) {
        if (brackets_.empty()) fail(span(begin, at_), "this '{}' closes nothing", text_[begin]);
        const size_t open = brackets_.back();
        if (text_[open] != opener) {
            fail(error(span(begin, at_), "this '{}' does not match the open '{}'", text_[begin], text_[open])
                     .note("opened here", span(open, open + 1)));
        }
        brackets_.pop_back();
    }

    void string(size_t begin) {
        const llvm::StringRef prefix = text_.substr(begin, at_ - begin);
        const bool triple = peek(1) == peek() && peek(2) == peek();
        const Quote quote{text_.substr(at_, triple ? 3 : 1), begin, prefix.contains_insensitive('r')};
        at_ += quote.mark.size();
        if (prefix.contains_insensitive('f') || prefix.contains_insensitive('t')) {
            add(Kind::FormatStart, begin);
            format_text(quote, false);
            at_ += quote.mark.size();
            return add(Kind::FormatEnd, at_ - quote.mark.size());
        }
        while (!ends(quote)) {
            if (peek() == '\\') {
                skip_escape();
            } else {
                ++at_;
            }
        }
        at_ += quote.mark.size();
        add(Kind::String, begin);
    }

    bool ends(const Quote& quote) {
        if (!peek() || (quote.mark.size() == 1 && is_line_end(peek()))) {
            is_unterminated = !peek();
            fail(span(quote.begin, quote.begin + 1), "this string is never closed");
        }
        return peek() == quote.mark[0] && looking_at(quote.mark);
    }

    /// Up to the end of an f-string, or of the format after a field's colon.
    void format_text(const Quote& quote, bool in_field) {
        size_t begin = at_;
        const auto flush = [&] {
            if (at_ > begin) add(Kind::FormatText, begin);
        };
        while (!ends(quote) && !(in_field && peek() == '}')) {
            if (!quote.raw && looking_at("\\N{")) {
                while (!ends(quote) && text_[at_++] != '}') {
                }
            } else if (peek() == '\\' && peek(1) != '{' && peek(1) != '}') {
                skip_escape();
            } else if (!in_field && (looking_at("{{") || looking_at("}}"))) {
                ++at_;
                flush();
                begin = ++at_;
            } else if (peek() == '{') {
                flush();
                format_field(quote);
                begin = at_;
            } else if (peek() == '}') {
                fail(span(at_, at_ + 1), "a '}}' in an f-string must be doubled");
            } else {
                ++at_;
            }
        }
        flush();
    }

    void format_field(const Quote& quote) {
        const size_t outside = brackets_.size();
        symbol();
        while (brackets_.size() > outside) {
            skip_space();
            if (!peek()) unclosed();
            if (peek() == ':' && brackets_.size() == outside + 1) {
                add(Kind::Symbol, at_++);
                format_text(quote, true);
                if (peek() != '}') unclosed();
            }
            token();
        }
    }

    const ir::SourceFile& file_;
    std::string_view text_;
    size_t at_ = 0;
    std::vector<Token> tokens_;
    std::vector<Indentation> indents_{{}};
    std::vector<size_t> brackets_;
};

}  // namespace

std::vector<Token> tokenize(const ir::SourceFile& file) { return Lexer(file).run(); }

bool is_unterminated(const ir::SourceFile& file) {
    Lexer lexer(file);
    try {
        lexer.run();
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the parser reports it.
    }
    return lexer.is_unterminated;
}

}  // namespace weft::frontend
