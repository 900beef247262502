#pragma once

#include <cstddef>

#include "ir/core/scalar.h"

// The one rule by which the host's numbers become a kernel's: a float rounds to any float type whose range has it,
// an integer or bool becomes any type that holds it exactly, and the rest is an `ArgumentError`.
namespace weft::runtime {

ir::Constant convert_number(ir::Constant number, ir::Scalar to);

/// Scalars in the host's memory, which need not be aligned.
template <class Byte>
struct NumberRun {
    Byte* data;
    ir::Scalar type;
    ptrdiff_t stride = ir::size_of(type);
};

void convert_numbers(NumberRun<const std::byte> from, NumberRun<std::byte> to, size_t count);

ir::Constant load_number(ir::Scalar type, const std::byte* from);
void store_number(ir::Constant number, std::byte* to);

}  // namespace weft::runtime
