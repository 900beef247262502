#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::ir {

/// A condition on the size of an array among a launch's arguments. Code may assume it, if the host tests it at each
/// launch.
struct SizeGuard {
    enum class Kind : uint32_t {
        CoversAxis,  ///< The extent is at least that of the grid's axis `operand`, so `wp.tid()` is a valid index.
        Equals,      ///< The extent equals the one at byte offset `operand`.
        IsOne,
        IsNull,  ///< `offset` is that of a data pointer, which is null because the array is `None`.
    };

    Kind kind = Kind::CoversAxis;
    uint32_t offset = 0;  ///< The byte offset of the extent in the argument block.
    uint32_t operand = 0;

    bool is_satisfied(const std::byte* arguments, std::span<const int32_t> grid) const;
    auto operator<=>(const SizeGuard&) const = default;
};

/// Returns whether the code may assume that a `SizeGuard` is satisfied.
using GuardPredicate = llvm::function_ref<bool(SizeGuard)>;

}  // namespace weft::ir
