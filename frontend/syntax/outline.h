#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weft::frontend {

/// A Python file without the bodies of its functions, which are most of its text. Parsing those on demand makes it
/// affordable to run the top-level statements of every module that a large package imports.
struct Outline {
    /// Has the lines of the file, with `pass` and empty lines for each body.
    std::string text;
    /// The text of each `def` whose body is left out, by the number of its first line.
    std::map<int, std::string> definitions;
};

Outline make_outline(std::string_view whole);

}  // namespace weft::frontend
