#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// An inclusive range of op numbers, in program order.
struct LiveRange {
    size_t first = 0, last = 0;
};

/// The live range of each tile, from its op to the point where its memory can be reused.
class LiveRanges {
public:
    LiveRanges(const Function& fn, bool waits_for_barrier) : aliases(fn, no_facts_) {
        visit(fn.body);
        for (size_t n = 0; n < spans.size(); ++n) {
            LiveRange& span = spans[n];
            // Inner loops come first.
            for (const LiveRange& loop : loops_) {
                if (span.first < loop.first && span.last >= loop.first) span.last = std::max(span.last, loop.last);
            }
            // Another thread may still be at the last use until a barrier that lies on every path from the tile's op.
            const auto frees = [&](const LiveRange& at) { return at.last > span.last && at.first <= span.first; };
            const auto barrier = llvm::find_if(barriers_, frees);
            if (waits_for_barrier) span.last = barrier == barriers_.end() ? next_ : barrier->last;
            if (aliases.stored.tiles.test(n)) span = {0, next_};
        }
    }

private:
    const Specialization no_facts_;

public:
    const TilePointsTo aliases;
    /// Indexed like `aliases.tiles`.
    std::vector<LiveRange> spans;

private:
    void visit(const Region& region) {
        const size_t start = next_;
        for (const Op* op : region.ops) {
            const size_t number = next_++;
            if (op->code == Tile) spans.push_back({number, number});
            if (op->code == Barrier) barriers_.push_back({start, number});
            for (const Value operand : op->operands) {
                for (const int tile : aliases.targets(operand).tiles.set_bits()) {
                    if (std::cmp_less(tile, spans.size())) spans[tile].last = number;
                }
            }
            for (const Region& inner : op->regions) visit(inner);
            if (op->code == Loop) loops_.push_back({number, next_ - 1});
        }
    }

    std::vector<LiveRange> loops_;
    /// For each barrier, the start of its region and its own number.
    std::vector<LiveRange> barriers_;
    size_t next_ = 0;
};

}  // namespace

void allocate_shared_memory(Function& fn, const BlockTarget& target) {
    const int64_t alignment = target.has_threads() ? 16 : 64;
    const LiveRanges lifetimes(fn, target.has_threads());
    struct Allocation {
        int64_t begin, end;
        LiveRange span;
    };
    std::vector<Allocation> allocations;
    size_t number = 0;
    walk_mutable(fn.body, [&](Op& op) {
        if (op.code != Tile) return;
        const LiveRange span = lifetimes.spans[number++];
        const int64_t bytes = llvm::alignTo(TileStorage::of(fn, op).bytes(), alignment);
        int64_t offset = 0;
        for (const Allocation& other : allocations) {
            if (other.span.last < span.first || other.span.first > span.last) continue;
            if (other.begin >= offset + bytes) break;
            offset = std::max(offset, other.end);
        }
        allocations.insert(
            llvm::partition_point(allocations, [&](const Allocation& other) { return other.begin < offset; }),
            {offset, offset + bytes, span});
        // An offset this large is rejected later.
        op.operands[TileStorage::offset_operand] =
            fn.intern(Constant::of_int(Scalar::I32, std::min<int64_t>(offset, INT32_MAX)));
    });
}

SharedMemoryUsage::SharedMemoryUsage(const Function& entry) : kernel_(entry.info.location) {
    constexpr size_t max_note_count = 3;
    std::vector<std::pair<TileStorage, Location>> all;
    walk(entry.body, [&](const Op& op) {
        if (op.code != Tile) return;
        const TileStorage& storage = all.emplace_back(TileStorage::of(entry, op), op.location).first;
        bytes = std::max(bytes, storage.offset + storage.bytes());
    });
    std::ranges::sort(all, [](const auto& a, const auto& b) { return a.first.bytes() > b.first.bytes(); });
    for (const auto& [storage, location] : llvm::ArrayRef(all).take_front(max_note_count))
        largest_.push_back(
            {Severity::Note, location, fmt::format("{} takes {} bytes", storage.label, storage.bytes())});
}

void SharedMemoryUsage::require_at_most(int64_t limit, std::string_view device) const {
    if (bytes <= limit) return;
    Diagnostic error{.location = kernel_,
                     .message = fmt::format("a block of this kernel needs {} bytes of shared memory, and {} has {}",
                                            bytes, device, limit),
                     .notes = largest_};
    throw CompileError(error.help("use smaller tiles, or fewer at a time"));
}

}  // namespace weft::ir::tiles
