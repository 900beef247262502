#pragma once

// Distributions ship either Catch2 2.13, one header, or Catch2 3, many.
#if WEFT_CATCH_MAJOR >= 3
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif
