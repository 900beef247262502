#include "frontend/syntax/outline.h"

#include <llvm/ADT/StringRef.h>

#include <utility>

namespace weft::frontend {
namespace {

/// Returns the index after the string literal whose opening quote is at `index`.
size_t skip_string(std::string_view text, size_t index) {
    const std::string triple(3, text[index]);
    const std::string_view quote = std::string_view(triple).substr(0, text.substr(index, 3) == triple ? 3 : 1);
    for (index += quote.size(); index < text.size(); index += text[index] == '\\' ? 2 : 1) {
        if (text[index] == '\n' && quote.size() == 1) return index;
        if (text[index] == quote[0] && text.substr(index).starts_with(quote)) return index + quote.size();
    }
    return text.size();
}

struct LogicalLine {
    std::string_view text;
    /// The last character outside comments and white space, or zero if there is none.
    char last = 0;
    bool has_open_bracket = false;
};

LogicalLine scan_logical_line(std::string_view text) {
    char last = 0;
    size_t index = 0;
    int depth = 0;
    while (index < text.size()) {
        const char c = text[index];
        if (c == '\n' && depth <= 0) return {text.substr(0, index + 1), last};
        if (c > ' ' && c != '#') last = c;
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        if (c == '"' || c == '\'') {
            index = skip_string(text, index);
        } else if (c == '#') {
            index = text.find('\n', index);
        } else {
            index += c != '\\' ? 1 : text.substr(index + 1).starts_with('\r') ? 3 : 2;
        }
    }
    return {text, last, depth > 0};
}

}  // namespace

Outline make_outline(std::string_view whole) {
    std::string_view source = whole;
    Outline outline;
    std::string* definition = nullptr;
    size_t header_indentation = 0;
    bool has_body = false;
    for (int line_number = 1; !source.empty();) {
        const auto [line, last, has_open_bracket] = scan_logical_line(source);
        // Only the lexer handles a lone CR as a line break, or quotes that nest in an f-string.
        if (has_open_bracket ||
            (line.contains('\r') && llvm::StringRef(line).count('\r') != llvm::StringRef(line).count("\r\n")))
            return {std::string(whole)};
        const size_t indentation = line.find_first_not_of(" \t");
        const size_t line_count = llvm::StringRef(line).count('\n');
        if (last && indentation <= header_indentation) definition = nullptr;
        if (!definition) {
            outline.text += line;
        } else {
            if (last && !std::exchange(has_body, true)) outline.text.append(line, 0, indentation) += "pass";
            outline.text.append(line_count, '\n');
        }
        if (!definition && last == ':' && line.substr(indentation).starts_with("def ") &&
            line[indentation + 4] != '\\') {
            definition = &outline.definitions[line_number];
            header_indentation = indentation;
            has_body = false;
        }
        if (definition) *definition += line;
        line_number += static_cast<int>(line_count);
        source.remove_prefix(line.size());
    }
    return outline;
}

}  // namespace weft::frontend
