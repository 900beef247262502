#pragma once

#include <optional>
#include <string_view>

namespace weft::repl {

/// The text of the Python file `name` of this directory, which is compiled into the library.
std::optional<std::string_view> find_library_source(std::string_view name);

}  // namespace weft::repl
