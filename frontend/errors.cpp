#include "frontend/errors.h"

#include <llvm/ADT/StringRef.h>

namespace weft::frontend {

void fail(Diagnostic diagnostic) { throw CompileError(std::move(diagnostic)); }

void fail_formatted(Location at, fmt::string_view format, fmt::format_args args) {
    throw CompileError(at, fmt::vformat(format, args));
}

Diagnostic add_typo_suggestion(Diagnostic diagnostic, std::string_view name, llvm::ArrayRef<std::string> candidates) {
    unsigned best = std::min<size_t>((name.size() + 1) / 3, 3) + 1;
    const std::string* nearest = nullptr;
    for (const std::string& candidate : candidates) {
        const unsigned distance = llvm::StringRef(name).edit_distance_insensitive(candidate, true, best);
        if (candidate != name && (distance < best || (nearest && distance == best && candidate < *nearest))) {
            best = distance;
            nearest = &candidate;
        }
    }
    if (nearest) diagnostic.help(fmt::format("did you mean '{}'?", *nearest));
    return diagnostic;
}

CompileError with_note(const CompileError& failure, const std::string& text, Location at) {
    constexpr size_t max_notes = 16;
    std::vector<Diagnostic> diagnostics = failure.diagnostics();
    for (Diagnostic& diagnostic : diagnostics) {
        if (diagnostic.notes.size() < max_notes) diagnostic.note(text, at);
    }
    return CompileError(std::move(diagnostics));
}

std::string pluralize(size_t count, std::string_view one, std::string_view many) {
    if (count == 1) return fmt::format("1 {}", one);
    return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string excerpt(Location location) {
    constexpr size_t max_bytes = 60;
    const std::string_view text = location.text();
    size_t end = std::min({text.size(), max_bytes, text.substr(0, max_bytes).find_first_of("\r\n")});
    if (end == text.size()) return std::string(text);
    while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
    return std::string(text.substr(0, end)) + "...";
}

}  // namespace weft::frontend
