#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/ranges.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

constexpr int scalar_size = 4, max_row_count = 8;
/// The assumed trip count of a loop whose count is not constant.
constexpr double default_trip_count = 4;
/// A contiguous access that becomes strided costs about as much as this many gathers save.
constexpr double strided_access_cost = 3;

/// The accesses of each tile, with the number of times that each is estimated to run.
struct TileUses {
    llvm::DenseMap<const Op*, std::vector<std::pair<const Op*, double>>> accesses;
    /// The tiles with a pointer that is used for anything but a step or an access of one scalar.
    llvm::DenseSet<const Op*> escaped;

    void visit(const Function& fn, const Region& region, double frequency) {
        const auto mark_escaped = [&](ValueList values) {
            for (const Value value : values) {
                if (const Op* tile = get_underlying_tile(fn, value)) escaped.insert(tile);
            }
        };
        for (const Op* op : region.ops) {
            const bool is_scalar_access = is_access(op->code) && op->offsets.size() == 1 && op->offsets[0] == 0;
            mark_escaped(ValueList(op->operands).drop_front(is_scalar_access || op->code == ElementPtr));
            if (const Op* tile = is_scalar_access ? get_underlying_tile(fn, op->operands[0]) : nullptr)
                accesses[tile].emplace_back(op, frequency);
            double trip_count = 1;
            if (op->code == Loop) {
                const std::optional<Constant> count = is_counted(fn, *op) ? fn.constant(op->operands[0]) : std::nullopt;
                trip_count = count ? static_cast<double>(count->bits) : default_trip_count;
            }
            for (const Region& inner : op->regions) visit(fn, inner, frequency * trip_count);
        }
        mark_escaped(region.yields);
    }
};

class TileTransposer : public Rewriter {
public:
    TileTransposer(const Function& from, Builder& into)
        : Rewriter(from, into), lanes_(analyze_vector_lanes(from)), ranges_(from) {
        TileUses uses;
        uses.visit(from, from.body, 1);
        for (const auto& [tile, accesses] : uses.accesses) {
            const TileStorage storage = TileStorage::of(from, *tile);
            if (uses.escaped.contains(tile) || storage.element_size != scalar_size) continue;
            for (int row_count = 2; row_count <= max_row_count; ++row_count) {
                const Layout layout{row_count, storage.count / row_count * scalar_size};
                if (storage.count % row_count == 0 && estimate_gain(accesses, layout) > 0) layouts_[tile] = layout;
            }
        }
    }

private:
    /// A row-major matrix.
    struct Layout {
        int row_count, row_bytes;
    };

    /// In gathers saved. It is zero if an address cannot be split into a row and a column of `layout`.
    double estimate_gain(llvm::ArrayRef<std::pair<const Op*, double>> accesses, Layout layout) const {
        double gain = 0;
        for (const auto& [access, frequency] : accesses) {
            int64_t max_column_bytes = 0;
            bool is_constant_row = true, is_first_row = true;
            Value address = access->operands[0];
            for (const Op* step; (step = source.defined_by(address, ElementPtr)); address = step->operands[0]) {
                const std::optional<Constant> stride = source.constant(step->operands[2]);
                if (!stride || stride->as_int() <= 0 || stride->as_int() % scalar_size != 0) return 0;
                if (stride->as_int() % layout.row_bytes == 0) {
                    is_constant_row &= source.constant(step->operands[1]).has_value();
                    is_first_row = false;
                    continue;
                }
                const Range column = ranges_.range(step->operands[1]);
                if (!column.within({0, layout.row_bytes})) return 0;
                max_column_bytes += column.high * stride->as_int();
            }
            if (max_column_bytes >= layout.row_bytes) return 0;
            const LaneShape::Kind kind = lanes_.get_shape(access->operands[0]).kind;
            if (kind == LaneShape::Affine) gain -= strided_access_cost * frequency;
            if (kind == LaneShape::Varying && access->code == Load && is_constant_row && !is_first_row)
                gain += frequency;
        }
        return gain;
    }

    void rewrite(const Op& op) override {
        const Op* tile = op.code == ElementPtr ? get_underlying_tile(source, op.result()) : nullptr;
        const auto found = tile ? layouts_.find(tile) : layouts_.end();
        // A step whose stride is not constant leads to no access.
        const std::optional<Constant> stride = found != layouts_.end() ? source.constant(op.operands[2]) : std::nullopt;
        if (!stride) return copy(op);
        const auto [row_count, row_bytes] = found->second;
        const int bytes = static_cast<int>(stride->as_int());
        const int transposed = bytes % row_bytes == 0 ? bytes / row_bytes * scalar_size : bytes * row_count;
        bind(op.result(), b.element(map(op.operands[0]), map(op.operands[1]), b.i32(transposed)));
    }

    const UniformityAnalysis lanes_;
    const RangeAnalysis ranges_;
    llvm::DenseMap<const Op*, Layout> layouts_;
};

}  // namespace

Function transpose_gathered_tiles(const Function& fn) { return rewrite_with<TileTransposer>(fn); }

}  // namespace weft::ir::tiles
