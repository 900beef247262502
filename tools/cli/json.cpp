#include "tools/cli/json.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace weft::cli {
namespace {

std::string quote(std::string_view text) {
    std::string result = "\"";
    for (const char character : text) {
        const bool is_plain = static_cast<unsigned char>(character) >= ' ' && character != '"' && character != '\\';
        result += is_plain ? std::string(1, character) : fmt::format("\\u{:04x}", static_cast<int>(character));
    }
    return result + '"';
}

}  // namespace

std::string to_json(const std::vector<Diagnostic>& diagnostics) {
    constexpr std::array severities{"error", "warning", "remark", "note", "help"};
    std::string items;
    for (const Diagnostic& diagnostic : diagnostics) {
        items += fmt::format(
            R"({}{{"severity": "{}", "file": {}, "line": {}, "column": {}, "message": {}, "notes": {}}})",
            items.empty() ? "" : ", ", severities[std::to_underlying(diagnostic.severity)], quote(diagnostic.file),
            diagnostic.line, diagnostic.column, quote(diagnostic.message), to_json(diagnostic.notes));
    }
    return "[" + items + "]";
}

}  // namespace weft::cli
