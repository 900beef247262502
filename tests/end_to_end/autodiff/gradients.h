#pragma once

#include "tests/support/kernels.h"

namespace weft::test {

/// One launch of the kernel `k`, in which every array argument that holds floats has gradients.
class Differentiated {
public:
    Differentiated(const Device& device, std::string_view source, const Shape& grid, const std::vector<Arg>& args,
                   const LaunchOptions& options = {});

    Array operator[](std::string_view parameter) const;
    /// Records the launch and runs it backward, with seeds of one for the array `out`.
    void backward() const;
    /// Checks every array's gradients against finite differences and, on the CPU, its tangents and second derivatives.
    void check(bool checks_forward_mode = true) const;

    Tape tape;
    Module module;
    Kernel kernel;
    std::vector<Value> values;
    Launch launch;
};

/// Numbers that are far from each other and from zero, between -2 and 2.
Numbers scattered(int count, unsigned seed = 0);

/// The message of the `ArgumentError` that `work` throws, or an empty string.
std::string get_argument_error(const std::function<void()>& work);

/// What recording `k` and running it backward throws, or nothing. Every device must say the same.
std::string get_gradient_error(std::string_view source, const Shape& grid, const std::vector<Arg>& args);

}  // namespace weft::test
