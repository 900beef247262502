#include "ir/diagnostics/diagnostic.h"

#include <fmt/core.h>
#include <llvm/Support/Unicode.h>

#include <algorithm>

namespace weft::ir {
namespace {

/// Generated code can have lines of megabytes; show this many bytes on each side of the caret.
constexpr size_t excerpt_reach = 100;

struct Style {
    std::string_view label;
    int use_color;
};

Style style_of(Severity severity) {
    switch (severity) {
        case Severity::Error: return {"error", 31};
        case Severity::Warning: return {"warning", 35};
        case Severity::Remark: return {"remark", 34};
        case Severity::Note: return {"note", 36};
        case Severity::Help: return {"help", 32};
    }
    return {};
}

std::string painted(std::string_view text, int code, bool use_color) {
    return use_color ? fmt::format("\x1b[1;{}m{}\x1b[0m", code, text) : std::string(text);
}

/// Tabs become spaces, so that the caret lines up; other control characters must not reach a terminal.
std::string printable(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '\t') {
            result += "    ";
        } else {
            result += static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
        }
    }
    return result;
}

size_t display_width(const std::string& text) {
    const int width = llvm::sys::unicode::columnWidthUTF8(text);
    return width < 0 ? text.size() : width;
}

size_t code_point_start(std::string_view text, size_t at) {
    while (at > 0 && at < text.size() && (text[at] & 0xC0) == 0x80) --at;
    return at;
}

std::string excerpt(Location location, int code, bool use_color) {
    const std::string_view line = location.file->line_text(location.line());
    const auto line_start = static_cast<size_t>(line.data() - location.file->text().data());
    const size_t begin = std::clamp<size_t>(location.begin, line_start, line_start + line.size()) - line_start;
    const size_t first = code_point_start(line, begin - std::min(begin, excerpt_reach));
    const size_t last = code_point_start(line, std::min(line.size(), begin + excerpt_reach));
    const std::string before = (first > 0 ? "..." : "") + printable(line.substr(first, begin - first));
    const std::string_view rest = line.substr(begin, std::max(last, begin) - begin);
    const size_t marked = display_width(printable(rest.substr(0, location.end - location.begin)));
    const std::string caret = "^" + std::string(std::max<size_t>(marked, 1) - 1, '~');
    return fmt::format("{:5} | {}{}{}\n      | {}{}\n", location.line(), before, printable(rest),
                       last < line.size() ? "..." : "", std::string(display_width(before), ' '),
                       painted(caret, code, use_color));
}

std::string render_all(const std::vector<Diagnostic>& diagnostics) {
    std::string text;
    for (const Diagnostic& diagnostic : diagnostics) text += render(diagnostic);
    return text;
}

}  // namespace

Diagnostic& Diagnostic::note(std::string text, Location at) {
    notes.push_back({.severity = Severity::Note, .location = at, .message = std::move(text)});
    return *this;
}

Diagnostic& Diagnostic::help(std::string text) {
    notes.push_back({.severity = Severity::Help, .message = std::move(text)});
    return *this;
}

std::string render(const Diagnostic& diagnostic, bool use_color) {
    const Style style = style_of(diagnostic.severity);
    const Location at = diagnostic.location;
    std::string text = at ? fmt::format("{}:{}:{}: ", at.file->path(), at.line(), at.column()) : "";
    text += fmt::format("{} {}\n", painted(fmt::format("{}:", style.label), style.use_color, use_color),
                        diagnostic.message);
    if (at) text += excerpt(at, style.use_color, use_color);
    for (const Diagnostic& note : diagnostic.notes) text += render(note, use_color);
    return text;
}

CompileError::CompileError(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(render_all(diagnostics)), diagnostics_(std::move(diagnostics)) {}

}  // namespace weft::ir
