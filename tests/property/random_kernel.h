#pragma once

#include <set>

#include "weft/weft.h"

// Random kernels with divergent control flow. Each comes with an evaluation that shares no code with the compiler.
namespace weft::test {

enum class Flavor {
    /// Only correctly rounded operations and no fused multiply-add: `evaluate` gives the very bits.
    Exact,
    /// Library math and fusing too, so that results can be compared only with Weft's own.
    Fused,
    /// int32 and float64, and bounded functions that are differentiable almost everywhere.
    Smooth,
};

/// One array argument. A long double holds any of Weft's scalars exactly.
struct Buffer {
    std::string name;
    Type element;
    Shape shape;
    std::vector<long double> numbers;
    bool is_output;
};

/// The kernel `k` takes the int32 `n`, then the buffers. It is free of races and never faults.
struct RandomKernel {
    std::string source;
    Shape grid;
    int n;
    std::vector<Buffer> buffers;
    /// Runs every thread in turn.
    std::function<void(std::vector<Buffer>&)> evaluate;
    int statement_count;
};

/// The same arguments always give the same kernel. `omitted` numbers statements to leave out.
RandomKernel random_kernel(unsigned seed, Flavor flavor, const std::set<int>& omitted = {});

/// The kernel with as many statements left out as still lets it fail.
RandomKernel shrink_kernel(unsigned seed, Flavor flavor, const std::function<bool(const RandomKernel&)>& fails);

Array to_array(const Buffer& buffer, const Device& device);

/// The buffers after Weft has run the kernel.
std::vector<Buffer> launch(const RandomKernel& kernel, const Device& device, const LaunchOptions& options = {});

/// Describes the first number that differs, or gives nothing. All NaNs are equal.
std::string find_first_difference(const std::vector<Buffer>& actual, const std::vector<Buffer>& expected);

}  // namespace weft::test
