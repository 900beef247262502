#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include "builtins/core/categories.h"

namespace weft::builtins {

namespace {

constexpr std::string_view introduction = R"(# Builtins

Everything that a kernel can call in the `wp` module. [Accuracy](accuracy.md) has the errors of the math functions.
This page is generated from the registry: `WEFT_UPDATE_DOCS=1 build/bin/test_builtins` rewrites it.

## Reading a signature

| notation | stands for |
| --- | --- |
| `Float`, `Int`, `Scalar`, `Any` | a float type, an integer type, either, or any type; the same one throughout a call |
| `Index`, `Number`, `Value` | any integer, any number or bool, or anything; each on its own |
| `vec[N, T]`, `mat[R, C, T]`, `quat[T]`, `transform[T]` | those types, with the same extent for the same letter |
| `array[T]` | a plain, indexed or fabric array of any rank |
| `tile[T]` | a [tile](tiles.md) of any shape |
| `type[T]`, `const[N]` | a type, or an integer known at compile time |
| `*args` | `K` arguments; the parameters after it are passed by keyword |
| `out`, `inout` | a variable that the builtin writes, or reads and writes |

Arguments are never converted. A bare literal is an int32 or a float32 if an overload takes that, and otherwise has the
type that the other arguments ask for: `x * 0.1` with a float64 `x` keeps all the digits of 0.1. Comparisons do
convert, as C++ does, and `==` on vectors, matrices, quaternions or transforms gives one bool.

A builtin marked *no gradient* has a result that is piecewise constant or is not a float. All others are differentiable.

## Types and constants

Calling a scalar type converts a number: an integer wraps, and a float truncates and saturates to an integer type, with
NaN giving 0. Calling any other type works as [its constructor](#constructors) does. A constant passed straight to
either keeps its full precision.
)";

std::string wrapped(llvm::StringRef text) {
    constexpr size_t width = 120;
    std::string lines;
    while (text.size() > width) {
        const size_t end = text.rfind(' ', width + 1);
        lines += text.take_front(end).str() + "\n";
        text = text.drop_front(end + 1);
    }
    return lines + text.str() + "\n";
}

std::string listed(std::string_view heading, const std::vector<std::string>& names) {
    return "\n" + wrapped(fmt::format("{}: `{}`.", heading, llvm::join(names, "`, `")));
}

}  // namespace

std::string describe(const Builtin& builtin) {
    if (builtin.overloads.size() == 0) return wrapped(fmt::format("`wp.{}` {}.", builtin.name, builtin.doc));
    std::string text = "```\n";
    for (const Overload& overload : builtin.overloads) text += fmt::format("{}{}\n", builtin.name, overload.signature);
    return text + "```\n" +
           wrapped(fmt::format("{}{}", builtin.doc, builtin.gradient == Gradient::None ? " *No gradient.*" : ""));
}

std::string reference() {
    std::string text =
        std::string(introduction) + listed("Types", type_names()) + listed("Constants", constant_names());
    for (const BuiltinCategory& category : get_categories()) {
        text += fmt::format("\n## {}\n", category.title);
        for (const Builtin& builtin : category.builtins)
            text += fmt::format("\n### {}\n{}", builtin.name, describe(builtin));
    }
    std::vector<std::string> missing;
    for (const Builtin& builtin : get_unsupported_builtins()) {
        if (find(builtin.name) == &builtin) missing.emplace_back(builtin.name);
    }
    return text + "\n## Not available\n" + listed("Calling one of these is a compile error that says why", missing);
}

}  // namespace weft::builtins
