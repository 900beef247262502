#pragma once

#include "tests/support/catch.h"
#include "weft/weft.h"

// Helpers that run a kernel and check its results. Sources may be indented, need no import, and call their kernel `k`.
// Diagnostics call the file `test.py`, and its first line is the first that is not empty.
//
//     expect(R"(
//         @wp.kernel
//         def k(a: float, x: wp.array[wp.vec2], y: wp.array[float]):
//             y[wp.tid()] = a * wp.length(x[wp.tid()])
//     )", 2, {0.5, in({3, 4, 0, 2}), out({2.5, 1})});
namespace weft::test {

/// Any C++ number, exactly.
struct Number {
    template <class T>
        requires std::is_arithmetic_v<T>
    Number(T number) : value(number) {}

    long double value;
};

/// The components of an array's elements, one after another in row-major order.
struct Numbers : std::vector<Number> {
    using vector::vector;
    template <class T>
    Numbers(const std::vector<T>& numbers) : vector(numbers.begin(), numbers.end()) {}
};

/// One argument and its expected value after the launch. Its type comes from the kernel's parameter.
struct Arg {
    template <class T>
        requires std::is_arithmetic_v<T>
    Arg(T number) : before{number} {}
    /// An expression in the module's scope, as on the command line: `wp.vec3(1.0)`, `zeros(4)`, `fabric([1], [2])`.
    Arg(const char* expression) : expression(expression) {}
    Arg(Numbers before, std::optional<Numbers> after) : before(std::move(before)), after(std::move(after)) {}

    /// Sets the shape of a multidimensional array.
    Arg shaped(Shape extents) &&;
    /// Sets the tolerance for floats, relative to the larger of 1 and the expected value. The default is 1e-6.
    Arg within(double error) &&;
    /// Sets the expected contents of an array that is given as an expression; for an indexed array, those of its base.
    Arg becomes(Numbers numbers) &&;

    std::string expression;
    Numbers before;
    std::optional<Numbers> after;
    std::optional<Shape> shape;
    double tolerance = 1e-6;
};

/// `in` must not change. `out` starts as zeros and must end as `expected`. `inout` starts as `before` instead.
Arg in(const Numbers& numbers);
Arg out(const Numbers& expected);
Arg inout(const Numbers& before, const Numbers& expected);

inline LaunchOptions tiled(int block_dim) { return {.tiled = true, .block_dim = block_dim}; }

/// Runs `k` on every device, or on the CPU alone if the options name a processor, and checks its arrays.
void expect(std::string_view source, const Shape& grid, const std::vector<Arg>& args,
            const LaunchOptions& options = {});

/// Checks, on every device, that one thread's `result[0] = EXPRESSION` stores the components `expected`.
/// `type` is the element type in source syntax.
void expect_value(std::string_view type, std::string_view expression, const Numbers& expected, double tolerance = 1e-6);

/// Returns the output of `k`, which must be the same on every device.
std::string printed(std::string_view source, const Shape& grid = 1, const std::vector<Arg>& args = {});

/// Returns the whole message of the fault in `k`, or an empty string. It must be the same on every device.
std::string fault(std::string_view source, const Shape& grid = 1, const std::vector<Arg>& args = {},
                  const LaunchOptions& options = {});

/// Returns the whole text of the errors and warnings from compiling every kernel.
std::string diagnostics(std::string_view source, const LaunchOptions& options = {});

/// Removes the first line break and the indentation from a raw string, for comparison with messages.
std::string text(std::string_view indented);

/// Compiles `source` as the module `test.py`.
Module module_of(const Device& device, std::string_view source);

/// The values that `args` describe, for tests that launch a kernel themselves.
std::vector<Value> make_arguments(const Module& module, const Kernel& kernel, const std::vector<Arg>& args);

/// Checks an array as `expect` does.
void expect_array(const Array& array, const Numbers& expected, double tolerance = 1e-6);

/// A new directory that the destructor removes.
class TemporaryDirectory {
public:
    TemporaryDirectory();
    ~TemporaryDirectory();
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

    std::string path(std::string_view name = "") const;
    /// Writes a file, creating its parent directories, and returns its path.
    std::string write(std::string_view name, std::string_view contents) const;
    std::string read(std::string_view name) const;

private:
    std::string root_;
};

}  // namespace weft::test
