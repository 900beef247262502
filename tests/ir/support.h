#pragma once

#include "ir/diagnostics/diagnostic.h"
#include "tests/support/catch.h"

/// A raw string without its first line break and its indentation.
inline std::string dedent(std::string_view text) {
    text.remove_prefix(1);
    const size_t indent = text.find_first_not_of(' ');
    std::string result;
    for (size_t end; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
        result += text.substr(0, end + 1).substr(std::min(indent, end));
    }
    return result;
}
