#include "ir/launch/size_guard.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::ir {

bool SizeGuard::is_satisfied(const std::byte* arguments, std::span<const int32_t> grid) const {
    const auto read_extent = [&](uint32_t byte_offset) {
        int32_t extent = 0;
        std::memcpy(&extent, arguments + byte_offset, sizeof extent);
        return extent;
    };
    switch (kind) {
        case Kind::CoversAxis: return read_extent(offset) >= grid[operand];
        case Kind::Equals: return read_extent(offset) == read_extent(operand);
        case Kind::IsOne: return read_extent(offset) == 1;
        case Kind::IsNull:
            return std::ranges::count(arguments + offset, arguments + offset + sizeof(void*), std::byte{0}) ==
                   sizeof(void*);
    }
    std::unreachable();
}

}  // namespace weft::ir
