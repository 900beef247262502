#include "runtime/core/numbers.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/core/errors.h"

namespace weft::runtime {
namespace {

/// x86's long double holds every 64-bit integer and every double.
long double exact_value(ir::Constant number) {
    static_assert(std::numeric_limits<long double>::digits >= 64);
    if (ir::is_float(number.type)) return number.as_float();
    return ir::is_signed(number.type) ? static_cast<long double>(number.as_int()) : number.bits;
}

/// NumPy's default types to Warp's are most of what is ever converted, so they skip the general route.
/// Stops at the first number that needs a closer look, and returns how many are done.
template <class From, class To>
size_t narrow(NumberRun<const std::byte> from, NumberRun<std::byte> to, size_t count) {
    for (size_t n = 0; n < count; ++n) {
        From wide;
        std::memcpy(&wide, from.data + n * from.stride, sizeof wide);
        if (wide < std::numeric_limits<To>::lowest() || wide > std::numeric_limits<To>::max()) return n;
        const auto narrowed = static_cast<To>(wide);
        std::memcpy(to.data + n * to.stride, &narrowed, sizeof narrowed);
    }
    return count;
}

}  // namespace

ir::Constant convert_number(ir::Constant number, ir::Scalar to) {
    if (number.type == to) return number;
    const ir::Constant result = number.converted(to);
    const std::string_view target = ir::source_name(to);
    if (!ir::is_float(number.type)) {
        const long double value = exact_value(number);
        if (exact_value(result) != value) throw_argument_error("{} cannot hold {:.0f}", target, value);
    } else if (!ir::is_float(to)) {
        throw_argument_error("expected {}, got the float {:#}", target, number.as_float());
    } else if (std::isinf(result.as_float()) && !std::isinf(number.as_float())) {
        throw_argument_error("{} cannot hold {}", target, number.as_float());
    }
    return result;
}

ir::Constant load_number(ir::Scalar type, const std::byte* from) {
    if (type == ir::Scalar::Bool) return {type, *from != std::byte{0}};
    ir::Constant number{type};
    std::memcpy(&number.bits, from, ir::size_of(type));
    return number;
}

void store_number(ir::Constant number, std::byte* to) { std::memcpy(to, &number.bits, ir::size_of(number.type)); }

void convert_numbers(NumberRun<const std::byte> from, NumberRun<std::byte> to, size_t count) {
    const int size = ir::size_of(to.type);
    if (count > 0 && from.type == to.type && to.type != ir::Scalar::Bool && from.stride == size && to.stride == size) {
        std::memcpy(to.data, from.data, count * size);
        return;
    }
    size_t done = 0;
    if (from.type == ir::Scalar::F64 && to.type == ir::Scalar::F32) done = narrow<double, float>(from, to, count);
    if (from.type == ir::Scalar::I64 && to.type == ir::Scalar::I32) done = narrow<int64_t, int32_t>(from, to, count);
    for (size_t n = done; n < count; ++n) {
        const ir::Constant number = load_number(from.type, from.data + n * from.stride);
        store_number(convert_number(number, to.type), to.data + n * to.stride);
    }
}

}  // namespace weft::runtime
