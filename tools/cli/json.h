#pragma once

#include "weft/error.h"

namespace weft::cli {

/// Returns a JSON array of objects with the keys `severity`, `file`, `line`, `column`, `message` and `notes`.
std::string to_json(const std::vector<Diagnostic>& diagnostics);

}  // namespace weft::cli
