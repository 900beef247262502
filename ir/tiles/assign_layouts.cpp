#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/MapVector.h>

#include <numeric>

#include "ir/tiles/contiguity.h"
#include "ir/tiles/passes.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// The most ops that unrolling one `ForAll` may produce.
constexpr size_t max_unrolled_ops = 8192;

int get_element_count(llvm::ArrayRef<int> extents) {
    return std::reduce(extents.begin(), extents.end(), 1, std::multiplies());
}

class LayoutAssigner {
public:
    LayoutAssigner(const Function& fn, const Specialization& specialization, const BlockTarget& target)
        : fn_(fn), target_(target), divisibility_(fn, specialization) {
        visit(fn.body, nullptr);
        llvm::EquivalenceClasses<const Op*> classes;
        for (const Op* op : collectives_) classes.insert(op);
        for (const auto& [tile, uses] : uses_) {
            if (uses.is_shared) continue;
            classes.insert(tile);
            for (const Op* user : uses.users) classes.unionSets(tile, user);
        }
        for (const auto* entry : classes) {
            if (!entry->isLeader()) continue;
            const std::vector<const Op*> members(classes.member_begin(*entry), classes.member_end());
            if (assign(members)) continue;
            for (const Op* op : members) {
                if (op->code != Tile) assign({op});
            }
        }
    }

    std::vector<ThreadLayout> layouts;
    /// One more than the index in `layouts`.
    llvm::DenseMap<const Op*, uint32_t> layout_numbers;

private:
    struct TileUses {
        /// The `ForAll`s that access the tile at their own index, and the `MatMul`s whose result it is.
        llvm::SmallVector<const Op*, 4> users;
        /// Whether the lanes' own code accesses it at the lane's index.
        bool is_indexed_by_lane = false;
        /// Whether it is used in any other way.
        bool is_shared = false;
    };

    void visit(const Region& region, const Op* for_all) {
        for (const Op* op : region.ops) {
            if (op->code == MatMul || (op->code == ForAll && !get_constant_extents(fn_, *op).empty()))
                collectives_.push_back(op);
            for (const auto [index, operand] : llvm::enumerate(op->operands)) {
                const Op* tile = get_underlying_tile(fn_, operand);
                if (tile && op->code != ElementPtr) record_use(*tile, *op, index, for_all);
            }
            for (const Region& inner : op->regions) visit(inner, op->code == ForAll ? op : for_all);
        }
        for (const Value yield : region.yields) {
            if (const Op* tile = get_underlying_tile(fn_, yield)) uses_[tile].is_shared = true;
        }
    }

    void record_use(const Op& tile, const Op& op, size_t operand_index, const Op* for_all) {
        const TileStorage storage = TileStorage::of(fn_, tile);
        TileUses& uses = uses_[&tile];
        const Value address = op.operands[operand_index];
        if (op.code == MatMul) {
            const MatMulOp matmul = MatMulOp::of(fn_, op);
            const bool is_whole_result = operand_index == MatMulOp::out_operand && address == tile.result() &&
                                         storage.scalars.size() == 1 && matmul.rows * matmul.columns == storage.count &&
                                         matmul.out.column_stride == storage.element_size &&
                                         matmul.out.row_stride == matmul.columns * storage.element_size;
            uses.is_shared |= !is_whole_result;
            uses.users.push_back(&op);
        } else if ((op.code != Load && op.code != Store) || operand_index > 0 ||
                   !accesses_only(fn_, op, storage.scalars)) {
            uses.is_shared = true;
        } else if (for_all) {
            uses.is_shared |= !is_own_element(tile, storage, *for_all, address);
            uses.users.push_back(for_all);
        } else {
            const Op* step = fn_.defined_by(address, ElementPtr);
            uses.is_indexed_by_lane = true;
            uses.is_shared |= !step || step->operands[0] != tile.result() ||
                              !fn_.defined_by(step->operands[1], LaneId) ||
                              fn_.constant(step->operands[2]) != Constant::of_int(Scalar::I32, storage.element_size);
        }
    }

    /// Whether `address` is that of the element whose row-major index is the iteration of `for_all`.
    bool is_own_element(const Op& tile, const TileStorage& storage, const Op& for_all, Value address) const {
        const llvm::SmallVector<int, 4> extents = get_constant_extents(fn_, for_all);
        const std::optional<InjectiveAddress> injective = InjectiveAddress::of(fn_, for_all, address);
        if (extents.empty() || !injective || injective->base != tile.result()) return false;
        int64_t stride = storage.element_size;
        for (size_t axis = extents.size(); axis-- > 0; stride *= extents[axis]) {
            if (extents[axis] > 1 && injective->strides[axis] != stride) return false;
        }
        return stride == storage.bytes();
    }

    /// Gives one layout to `members`, which are tiles and all their users, unless none suits them all.
    bool assign(llvm::ArrayRef<const Op*> members) {
        const std::optional<ThreadLayout> layout = choose_layout(members);
        if (!layout) return false;
        const bool has_tiles = llvm::any_of(members, [](const Op* op) { return op->code == Tile; });
        if (has_tiles && !llvm::all_of(members, [&](const Op* op) { return can_unroll(*op, *layout); })) return false;
        layouts.push_back(*layout);
        for (const Op* op : members) layout_numbers[op] = layouts.size();
        return true;
    }

    std::optional<ThreadLayout> choose_layout(llvm::ArrayRef<const Op*> members) {
        const auto* matmul = llvm::find_if(members, [](const Op* op) { return op->code == MatMul; });
        if (matmul != members.end()) return ThreadLayout::choose_for(MatMulOp::of(fn_, **matmul), target_);
        const Op& first = *members.front();
        const int count = first.code == Tile ? TileStorage::of(fn_, first).count
                                             : get_element_count(get_constant_extents(fn_, first));
        int length = DivisibilityAnalysis::max_divisor;
        while (length > 1 && (count / length < target_.block_dim || !can_vectorize(members, length))) length /= 2;
        return ThreadLayout::make_cyclic(count, length, target_.block_dim);
    }

    /// Whether every memory access of `members` is contiguous over chunks of `length`, and one is no wider than an
    /// instruction. A scalar access is faster if consecutive threads have consecutive elements.
    bool can_vectorize(llvm::ArrayRef<const Op*> members, int length) {
        const auto is_promoted = [&](const Op* access) {
            return !access->operands.empty() &&
                   llvm::is_contained(members, get_underlying_tile(fn_, access->operands[0]));
        };
        bool is_useful = false;
        for (const Op* op : members) {
            if (op->code == Tile && uses_[op].is_indexed_by_lane) return false;
            if (op->code != ForAll) continue;
            if (get_constant_extents(fn_, *op).back() % length != 0) return false;
            const ContiguityAnalysis contiguity(fn_, *op, length, divisibility_);
            if (!llvm::all_of(contiguity.scalar_accesses, is_promoted)) return false;
            is_useful |= llvm::any_of(contiguity.contiguous_accesses, [&](const Op* access) {
                return !is_promoted(access) &&
                       length * get_access_size(fn_, *access) <= DivisibilityAnalysis::max_divisor;
            });
        }
        return is_useful;
    }

    bool can_unroll(const Op& op, const ThreadLayout& layout) {
        if (op.code == MatMul) return ThreadLayout::choose_for(MatMulOp::of(fn_, op), target_) == layout;
        if (op.code == ForAll) {
            return get_constant_extents(fn_, op).back() % layout.vector_length == 0 &&
                   layout.get_slot_count() * count_ops(op.regions[0]) <= max_unrolled_ops;
        }
        const bool is_cyclic = layout.kind == ThreadLayout::Kind::Cyclic;
        // A kernel usually has one accumulator, and several other tiles.
        return (is_cyclic || !uses_[&op].is_indexed_by_lane) &&
               int64_t{layout.get_slot_count()} * std::max(TileStorage::of(fn_, op).element_size, 4) <=
                   target_.get_max_register_bytes() / (is_cyclic ? 2 : 1);
    }

    const Function& fn_;
    const BlockTarget& target_;
    DivisibilityAnalysis divisibility_;
    std::vector<const Op*> collectives_;
    llvm::MapVector<const Op*, TileUses> uses_;
};

}  // namespace

std::vector<ThreadLayout> assign_layouts(Function& fn, const Specialization& specialization,
                                         const BlockTarget& target) {
    if (target.layout != BlockLayout::Tiled) return {};
    LayoutAssigner assigner(fn, specialization, target);
    walk_mutable(fn.body, [&](Op& op) {
        if (op.code == Tile || op.code == ForAll || op.code == MatMul)
            op.immediate = assigner.layout_numbers.lookup(&op);
    });
    return std::move(assigner.layouts);
}

}  // namespace weft::ir::tiles
