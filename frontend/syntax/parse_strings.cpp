#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include <array>

#include "frontend/syntax/parser.h"

namespace weft::frontend {
namespace {

using Kind = Token::Kind;

void append_code_point(std::string& out, uint32_t code) {
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char* end = bytes.data();
    if (!llvm::ConvertCodePointToUTF8(code, end)) llvm::ConvertCodePointToUTF8(0xFFFD, end);
    out.append(bytes.data(), end);
}

/// Takes the escape that follows a backslash off the front of `rest`. One that means nothing stays as it is.
void append_escape(std::string& out, llvm::StringRef& rest) {
    constexpr std::string_view letters = "\\'\"abfnrtv", meanings = "\\'\"\a\b\f\n\r\t\v";
    if (rest.consume_front("\r\n") || rest.consume_front("\n") || rest.consume_front("\r")) return;
    const char c = rest.empty() ? '\0' : rest.front();
    const size_t width = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    const llvm::StringRef octal =
        rest.take_front(3).take_while([](char digit) { return digit >= '0' && digit <= '7'; });
    uint32_t code = 0;
    size_t length = 0;
    if (const size_t found = letters.find(c); found != std::string_view::npos) {
        code = static_cast<unsigned char>(meanings[found]);
        length = 1;
    } else if (width && rest.size() > width && !rest.substr(1, width).getAsInteger(16, code)) {
        length = 1 + width;
    } else if (!octal.getAsInteger(8, code)) {
        length = octal.size();
    } else if (rest.starts_with("N{")) {
        constexpr size_t longest_name = 128;
        const size_t close = rest.take_front(longest_name).find('}');
        if (close != llvm::StringRef::npos) {
            code = llvm::sys::unicode::nameToCodepointStrict(rest.slice(2, close).upper()).value_or(0);
        }
        length = code ? close + 1 : 0;
    }
    append_code_point(out, length ? code : '\\');
    rest = rest.drop_front(length);
}

std::string decoded(llvm::StringRef rest, bool raw) {
    std::string out;
    while (!rest.empty()) {
        const llvm::StringRef plain = rest.take_until([&](char c) { return c == '\r' || (c == '\\' && !raw); });
        out += plain;
        rest = rest.drop_front(plain.size());
        if (rest.consume_front("\r\n") || rest.consume_front("\r")) {
            out += '\n';
        } else if (rest.consume_front("\\")) {
            append_escape(out, rest);
        }
    }
    return out;
}

}  // namespace

/// Adjacent literals are one.
const Node* Parser::strings() {
    const uint32_t begin = start();
    Nodes pieces;
    while (at(Kind::String) || at(Kind::FormatStart)) {
        const Token& token = tokens_[next_++];
        const llvm::StringRef prefix = llvm::StringRef(text(token)).take_while(llvm::isAlpha);
        const bool raw = prefix.contains_insensitive('r');
        if (token.kind == Kind::FormatStart) {
            format_pieces(pieces, raw);
            if (!accept(Kind::FormatEnd)) expected("the end of the f-string");
            continue;
        }
        const std::string_view quoted = text(token).substr(prefix.size());
        const size_t marks = quoted.size() >= 6 && quoted[1] == quoted[0] ? 3 : 1;
        const std::string value = decoded(quoted.substr(marks, quoted.size() - 2 * marks), raw);
        pieces.push_back(make(Syntax::String, token.begin, {}, keep(value)));
    }
    if (llvm::any_of(pieces, [](const Node* piece) { return piece->is(Syntax::Field); })) {
        return make(Syntax::FormatString, begin, pieces);
    }
    if (pieces.size() == 1) return make(Syntax::String, begin, {}, pieces[0]->text);
    std::string joined;
    for (const Node* piece : pieces) joined += piece->text;
    return make(Syntax::String, begin, {}, keep(joined));
}

void Parser::format_pieces(Nodes& into, bool raw) {
    for (;;) {
        const Token& token = peek();
        if (accept(Kind::FormatText)) {
            into.push_back(make(Syntax::String, token.begin, {}, keep(decoded(text(token), raw))));
        } else if (at("{")) {
            format_field(into, raw);
        } else {
            return;
        }
    }
}

void Parser::format_field(Nodes& into, bool raw) {
    const uint32_t begin = tokens_[next_++].begin;
    const Node* value = expressions();
    std::string_view conversion;
    if (accept("=")) {
        into.push_back(make(Syntax::String, begin, {}, std::string_view(source_ + begin + 1, start() - begin - 1)));
        if (at("}")) conversion = "r";
    }
    if (accept("!")) conversion = name()->text;
    const Node* format = nullptr;
    if (accept(":")) {
        Nodes pieces;
        format_pieces(pieces, raw);
        format = make(Syntax::FormatString, begin, pieces);
    }
    expect("}");
    into.push_back(make(Syntax::Field, begin, {value, format}, conversion));
}

}  // namespace weft::frontend
