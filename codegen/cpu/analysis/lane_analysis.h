#pragma once

#include <llvm/ADT/DenseMap.h>

#include "codegen/cpu/target.h"
#include "ir/analysis/uniformity.h"
#include "ir/launch/specialization.h"

namespace weft::cpu {

using ir::LaneShape;

/// How threads are put in lanes.
enum class LaneLayout : uint8_t {
    Single,  ///< One at a time, so that everything is uniform.
    Row,     ///< Along the grid's last axis.
    Flat,    ///< In row-major order, across the ends of rows.
    Block,   ///< The vector runs one block, as `ir::tiles::lower_blocks` has laid out.
};

/// `ir::UniformityAnalysis` across the lanes of a CPU's vector, with the shapes that are only likely.
class LaneAnalysis {
public:
    /// Parameters are uniform, apart from those that `varying_params` marks.
    LaneAnalysis(const ir::Function& fn, LaneLayout layout, const ir::Specialization& specialization,
                 llvm::ArrayRef<bool> varying_params = {});

    LaneShape shape(ir::Value value) const { return values_ ? values_->get_shape(value) : ir::uniform_shape; }
    /// The shape that `value` has in most vectors, which must be tested at run time. An index that is clamped to an
    /// array, or taken modulo its length, is affine away from the ends.
    LaneShape get_speculated_shape(ir::Value value) const;
    /// Whether `pointer` points into one of the locals of `find_interleaved_locals`.
    bool is_interleaved(ir::Value pointer) const { return interleaved_.contains(pointer.id); }
    /// Whether lanes may leave a loop at different times.
    bool is_divergent(const ir::Op& loop) const { return values_ && values_->is_divergent(loop); }

private:
    std::optional<LaneShape> classify(const ir::Op& op, const ir::UniformityAnalysis& values) const;
    LaneShape compute_speculated_shape(const ir::Op& op) const;
    LaneShape flat_address(const ir::Op& element) const;

    const ir::Function& fn_;
    LaneLayout layout_;
    int grid_rank_;
    /// In the flat layout, the arrays whose elements the lanes take in turn.
    std::vector<ir::ArrayArgument> followed_;
    llvm::DenseMap<uint32_t, int> interleaved_;
    /// Absent in the single layout.
    std::optional<ir::UniformityAnalysis> values_;
    /// By id, for varying values that are usually affine.
    llvm::DenseMap<uint32_t, LaneShape> speculated_shapes_;
};

/// How a load, store or atomic moves scalars between memory and lanes.
enum class AccessPattern : uint8_t { Scalar, Contiguous, Gather };

/// Contiguous accesses include those that load a few vectors and deinterleave them.
AccessPattern get_access_pattern(const ir::Function& fn, const ir::Op& access, LaneShape address);

/// Whether contiguous composites that are `stride` bytes apart move as 128-bit rows for each lane. Without AVX-512's
/// permutations, transposing those takes fewer shuffles than deinterleaving whole vectors.
inline bool moves_by_lanes(const CpuTarget& processor, int stride) {
    return !processor.has_mask_registers && stride >= 16;
}

/// The bytes that each lane has of a `Alloca`.
inline int32_t local_stride(const ir::Op& local) { return (local.immediate + 7) / 8 * 8; }

}  // namespace weft::cpu
