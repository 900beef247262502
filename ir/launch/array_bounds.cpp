#include "ir/launch/array_bounds.h"

#include <cstdlib>

namespace weft::ir {

// Each axis, in order of stride, must step over all that the ones before it cover.
bool has_distinct_elements(const ArrayDescriptor& array, const Type& type) {
    const int rank = type.rank(), element_size = type.element().size();
    for (int axis = 0; axis < rank; ++axis) {
        if (array.shape[axis] <= 1) continue;
        const int64_t stride = std::abs(int64_t{array.strides[axis]});
        int64_t covered = element_size;
        for (int other = 0; other < rank; ++other) {
            const int64_t smaller = std::abs(int64_t{array.strides[other]});
            if (other != axis && array.shape[other] > 1 && smaller <= stride)
                covered += smaller * (array.shape[other] - 1);
        }
        if (stride < covered) return false;
    }
    return true;
}

ByteRange get_byte_range(const ArrayDescriptor& array, const Type& type) {
    const auto data = reinterpret_cast<uintptr_t>(array.data);
    ByteRange range{data, data + type.element().size()};
    for (int axis = 0; axis < type.rank(); ++axis) {
        if (array.shape[axis] <= 0) return {data, data};
        const int64_t extent_end = int64_t{array.strides[axis]} * (array.shape[axis] - 1);
        (extent_end < 0 ? range.begin : range.end) += extent_end;
    }
    return range;
}

}  // namespace weft::ir
