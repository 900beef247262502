#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/analysis/ranges.h"
#include "ir/core/rewriter.h"
#include "ir/tiles/passes.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// The bytes that one thread loads from an operand of a matrix multiplication at once.
constexpr int operand_access_size = 16;
/// Threads whose addresses differ by a multiple of this many bytes use at most 2 of the 32 banks.
constexpr int conflicting_stride = 64;

class RowPadder : public Rewriter {
public:
    RowPadder(const Function& from, Builder& into) : Rewriter(from, into), ranges_(from) {
        llvm::DenseSet<uint32_t> lane_indices;
        walk(from.body, [&](const Op& op) {
            if (op.code == ForAll) lane_indices.insert(op.regions[0].params.back().id);
            if (op.code == LaneId) lane_indices.insert(op.result().id);
            if (op.code == ElementPtr && lane_indices.contains(op.operands[1].id)) consider_column_access(op);
            if (op.code != MatMul) return;
            const MatMulOp matmul = MatMulOp::of(from, op);
            for (const MatrixView& operand : {matmul.left, matmul.right}) {
                const Op* tile = get_underlying_tile(from, operand.data);
                const int row_size = std::max(operand.row_stride, operand.column_stride);
                const bool conflicts = row_size > 0 && row_size % (2 * operand_access_size) == 0;
                if (tile) paddings_[tile] = {std::max(row_size, 1), conflicts ? operand_access_size : 0};
            }
        });
        walk(from.body, [&](const Op& op) { validate(op); });
    }

private:
    struct Padding {
        int row_size = 1, bytes = 0;

        int apply(int64_t stride) const {
            return static_cast<int>(stride % row_size == 0 ? stride / row_size * (row_size + bytes) : stride);
        }
    };

    Padding get_padding(Value pointer) const { return paddings_.lookup(get_underlying_tile(source, pointer)); }

    void consider_column_access(const Op& step) {
        const Op* tile = get_underlying_tile(source, step.result());
        const std::optional<Constant> stride = source.constant(step.operands[2]);
        if (!tile || !stride || stride->as_int() % conflicting_stride != 0) return;
        const int element_size = TileStorage::of(source, *tile).element_size;
        if (stride->as_int() > element_size && stride->as_int() % element_size == 0)
            paddings_.try_emplace(tile, Padding{static_cast<int>(stride->as_int()), element_size});
    }

    /// Gives up on the tiles of which `op` may cross the end of a row, or lets the address escape.
    void validate(const Op& op) {
        const auto require = [&](Value pointer, bool holds) {
            if (!holds) paddings_.erase(get_underlying_tile(source, pointer));
        };
        if (op.code == Tile) {
            const TileStorage storage = TileStorage::of(source, op);
            const Padding padding = get_padding(op.result());
            require(op.result(), storage.bytes() % padding.row_size == 0 && padding.bytes % storage.element_size == 0);
        } else if (op.code == MatMul) {
            const MatMulOp matmul = MatMulOp::of(source, op);
            const auto validate_matrix = [&](const MatrixView& matrix, int rows, int columns) {
                require(matrix.data, stays_in_row(matrix.data, {{{0, rows - 1}, matrix.row_stride},
                                                                {{0, columns - 1}, matrix.column_stride}}));
            };
            validate_matrix(matmul.left, matmul.rows, matmul.depth);
            validate_matrix(matmul.right, matmul.depth, matmul.columns);
            validate_matrix(matmul.out, matmul.rows, matmul.columns);
        } else if (op.code != ElementPtr) {
            const bool is_access = op.code == Load || op.code == Store || op.code == Atomic;
            for (const auto [index, operand] : llvm::enumerate(op.operands))
                require(operand, is_access && index == 0 && stays_in_row(operand, {}));
        }
        for (const Region& region : op.regions) {
            for (const Value yield : region.yields) require(yield, false);
        }
    }

    /// Whether those steps from the tile to `pointer`, and of `steps` after it, that are not whole rows sum to less
    /// than a row. A step is the range of an index and a stride.
    bool stays_in_row(Value pointer, std::vector<std::pair<Range, int64_t>> steps) const {
        const int row_size = get_padding(pointer).row_size;
        for (const Op* step; (step = source.defined_by(pointer, ElementPtr)); pointer = step->operands[0]) {
            if (!source.constant(step->operands[2])) return false;
            steps.emplace_back(ranges_.range(step->operands[1]), source.constant(step->operands[2])->as_int());
        }
        Range offset{0, 0};
        for (const auto& [index, stride] : steps) {
            if (stride % row_size == 0) continue;
            offset.low += std::min(index.low * stride, index.high * stride);
            offset.high += std::max(index.low * stride, index.high * stride);
        }
        return offset.within({0, row_size - 1});
    }

    void rewrite(const Op& op) override {
        if (op.code == MatMul) {
            MatMulOp matmul = MatMulOp::of(source, op);
            for (MatrixView* matrix : {&matmul.left, &matmul.right, &matmul.out}) {
                const Padding padding = get_padding(matrix->data);
                *matrix = {map(matrix->data), matrix->type, padding.apply(matrix->row_stride),
                           padding.apply(matrix->column_stride)};
            }
            return matmul.emit(b);
        }
        const Padding padding = op.code == Tile || op.code == ElementPtr ? get_padding(op.result()) : Padding{};
        if (padding.bytes == 0) return copy(op);
        if (op.code == ElementPtr) {
            const int stride = padding.apply(source.constant(op.operands[2])->as_int());
            return bind(op.result(), b.element(map(op.operands[0]), map(op.operands[1]), b.i32(stride)));
        }
        TileStorage storage = TileStorage::of(source, op);
        storage.count = padding.apply(storage.bytes()) / storage.element_size;
        bind(op.result(), storage.allocate(b));
    }

    const RangeAnalysis ranges_;
    llvm::DenseMap<const Op*, Padding> paddings_;
};

}  // namespace

Function pad_rows(const Function& fn) { return rewrite_with<RowPadder>(fn); }

}  // namespace weft::ir::tiles
