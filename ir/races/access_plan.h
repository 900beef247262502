#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/alias.h"

namespace weft::ir::races {

enum class AccessKind : uint8_t { Read, Write, Atomic };

/// Whether two threads' accesses of these kinds to one location need to be ordered.
constexpr bool is_conflicting(AccessKind a, AccessKind b) { return a != b || a == AccessKind::Write; }

/// How the shadow memory represents the accesses that may alias each other.
struct ShadowLayout {
    /// A location is an address shifted right by this many bits.
    uint8_t address_shift = 0;
    /// The number of earlier accesses that each location remembers: 1, 2 or 4.
    uint8_t slot_count = 4;
    /// Whether every access is to a whole element of one array, so that an element needs only one location.
    bool has_whole_elements = false;
};

struct CheckedAccess {
    AccessKind kind;
    ShadowLayout layout;
    /// Whether a tile operation makes the access on behalf of the whole block.
    bool is_collective;
};

/// What the race detector must observe of a kernel's entry. It omits the accesses that cannot race: those to private
/// memory, to arrays that are only read or only updated atomically, and to elements that provably belong to one thread.
struct AccessPlan {
    AccessPlan(const Function& entry, const AliasAnalysis& aliases);

    llvm::DenseMap<const Op*, CheckedAccess> checked;
    /// The accesses that synchronize threads. Both are empty if they cannot order any two checked accesses.
    llvm::DenseSet<const Op*> releases, acquires;
};

/// Whether other threads could observe a write to `object`, apart from the lanes that share a tile.
inline bool is_global(UnderlyingObject object) {
    return object.space == AddressSpace::Argument || object.space == AddressSpace::ObjectData ||
           object.space == AddressSpace::Unknown;
}

}  // namespace weft::ir::races
