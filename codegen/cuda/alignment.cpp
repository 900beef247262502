#include "codegen/cuda/alignment.h"

#include <bit>
#include <cstring>
#include <utility>

namespace weft::cuda {

uint32_t wide_alignment(const ir::Type& array) {
    return 1u << std::countr_zero(static_cast<uint32_t>(array.element().size()) | max_access_bytes);
}

void adapt_to_cuda(ir::Specialization& specialization, std::span<const ir::ArrayArgument> arrays,
                   const std::byte* arguments) {
    specialization.short_rows = specialization.exceeds_caches = false;
    for (const ir::ArrayArgument& array : arrays) {
        const uint32_t required = wide_alignment(array.type);
        if (is_fabric(array.type.array_kind())) continue;
        const int last = array.type.rank() - 1, size = array.type.element().size();
        ir::ArrayDescriptor layout{};
        if (arguments) std::memcpy(&layout, arguments + array.offset, sizeof layout);
        auto row_bits = reinterpret_cast<uintptr_t>(layout.data);
        for (int axis = 0; axis < last; ++axis) row_bits |= static_cast<uint32_t>(layout.strides[axis]);
        uint16_t& facts = specialization.facts[array.first_scalar];
        if (std::cmp_greater(required, array.type.element().alignment()) &&
            (row_bits | layout.strides[last]) % required == 0)
            facts |= ir::Specialization::aligned;
        const bool has_contiguous_rows =
            array.type.array_kind() == ir::ArrayKind::Plain && (!arguments || layout.strides[last] == size);
        if (specialization.blocks == ir::BlockLayout::Tiled && has_contiguous_rows &&
            (row_bits | int64_t{layout.shape[last]} * size) % max_access_bytes == 0)
            facts |= ir::Specialization::aligned_rows;
    }
}

}  // namespace weft::cuda
