#pragma once

#include "builtins/core/signature.h"
#include "tests/support/kernels.h"

namespace weft::test {

/// An expression, the type of its value, and the components that it must have.
struct Case {
    std::string_view type;
    std::string_view expression;
    Numbers expected;
    double tolerance = 1e-6;
};

/// Checks each case on every device, twice: with each `$(operand)` known at compile time, and known only at run time.
void expect_cases(const std::vector<Case>& cases);

/// The types of one call of an overload.
struct Instance {
    std::vector<ir::Type> arguments;
    ir::Type result;
};

/// A call with `scalar` for the type variable, unless the overload does not accept that or takes more than numeric
/// values.
std::optional<Instance> instance_of(const builtins::Signature& signature, ir::Scalar scalar);

}  // namespace weft::test
