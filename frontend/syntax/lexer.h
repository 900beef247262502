#pragma once

#include <vector>

#include "ir/diagnostics/source.h"

namespace weft::frontend {

struct Token {
    enum class Kind : uint8_t {
        Name,
        Symbol,  ///< An operator, a delimiter or a keyword.
        Number,
        String,  ///< With its prefix and quotes.
        // An f-string is its start, then text and `{`, expression tokens, `}` in any order, then its end.
        FormatStart,
        FormatText,
        FormatEnd,
        Newline,
        Indent,
        Dedent,
        End,
    };

    Kind kind;
    uint32_t begin;
    uint32_t end;
};

/// The tokens of a Python file, ending in `End`. Throws `CompileError`.
std::vector<Token> tokenize(const ir::SourceFile& file);

/// Whether the file ends inside brackets or a string, or after a backslash, so that more lines could complete it.
bool is_unterminated(const ir::SourceFile& file);

}  // namespace weft::frontend
