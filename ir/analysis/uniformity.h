#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// How a value differs between the active lanes of a group of threads.
struct LaneShape {
    enum Kind : uint8_t { Unset, Uniform, Affine, Varying };

    Kind kind = Unset;
    /// Affine: lane N has the value of lane 0 plus N times this. In bytes for a pointer.
    int32_t stride = 0;
    /// Affine only if no active lane has a negative index, which must be tested at run time.
    bool may_wrap = false;

    /// Varying if `stride` is zero or very large.
    static LaneShape make_affine(int64_t stride, bool may_wrap = false);

    bool is_uniform() const { return kind == Uniform; }
    bool operator==(const LaneShape&) const = default;
};

constexpr LaneShape uniform_shape{LaneShape::Uniform}, varying_shape{LaneShape::Varying};

/// Uniformity (divergence) analysis with strides, for a function in SSA form. It propagates `LaneShape`s from the
/// client's sources of divergence, through data and control dependence. It does not enter a `ForAll`.
class UniformityAnalysis {
public:
    struct Sources {
        /// The shape of the results of an op, or nothing if it follows from the op's operands and regions. It is called
        /// at least once for every op, after the ops in its regions.
        llvm::function_ref<std::optional<LaneShape>(const Op&, const UniformityAnalysis&)> classify;
        /// Whether all lanes are known to take the same path through a branch or loop, whatever its condition is.
        llvm::function_ref<bool(const Op&)> is_convergent;
        /// The function's parameters are uniform unless this marks them.
        llvm::ArrayRef<bool> varying_params;
        /// Whether the parameters of every loop vary, as they do if different iterations are compared.
        bool iterations_vary = false;
    };

    UniformityAnalysis(const Function& fn, const Sources& sources);

    LaneShape get_shape(Value value) const { return fn_.constant(value) ? uniform_shape : shapes_[value.id]; }
    /// True also for a value that the analysis has not reached.
    bool is_uniform(Value value) const { return get_shape(value).kind <= LaneShape::Uniform; }
    /// Whether the conditions of an `If` or `Loop` may send lanes along different paths.
    bool is_divergent(const Op& control) const;

private:
    bool visit(const Region& region, const Sources& sources);
    bool visit_control(const Op& op, const Sources& sources);
    bool merge(Value into, LaneShape shape);
    LaneShape compute_shape(const Op& op) const;

    const Function& fn_;
    std::vector<LaneShape> shapes_;
};

/// The shape of the result of `op`, each of whose operands is uniform or affine according to `get_shape`.
LaneShape compute_affine_shape(const Function& fn, const Op& op, llvm::function_ref<LaneShape(Value)> get_shape);

}  // namespace weft::ir
