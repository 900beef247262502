#include "runtime/repl/library/sources.h"

namespace weft::repl {

std::optional<std::string_view> find_library_source(std::string_view name) {
    static constexpr std::string_view files[][2] = {
#include "library_files.inc"
    };
    for (const auto& [file_name, text] : files) {
        if (file_name == name) return text;
    }
    return std::nullopt;
}

}  // namespace weft::repl
