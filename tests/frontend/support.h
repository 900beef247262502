#pragma once

#include <string>
#include <string_view>

#include "frontend/frontend.h"
#include "tests/support/catch.h"

namespace weft::test {

/// Without an empty first line and the indentation of the second.
std::string unindented(std::string_view text);

std::string repeated(std::string_view text, size_t times);

/// The value of an expression after some source, written much as Python would; or `error: ` and the first message.
std::string evaluated(std::string_view expression, std::string_view source = "", frontend::ModuleOptions options = {});

/// The first error's message from lowering the kernel `k`, or nothing.
std::string first_error(std::string_view source);

}  // namespace weft::test
