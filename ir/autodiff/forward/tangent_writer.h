#pragma once

#include "ir/autodiff/analysis.h"
#include "ir/core/rewriter.h"
#include "ir/core/typed_value.h"

namespace weft::ir::autodiff {

/// Values, and for each direction a tangent of each value. The null `Value` is a tangent of zero.
struct Duals {
    Values values;
    std::vector<Values> tangents;
};

/// The forward-mode versions of functions that stay calls, for one direction count.
using TangentFunctions = llvm::DenseMap<const Function*, FunctionRef>;

/// Inlines `fn`, which `inline_for_autodiff` has processed, at `arguments`, and returns its results with their
/// tangents. Memory that `fn` receives a pointer to is constant.
Duals emit_with_tangents(Builder& b, const Function& fn, const Duals& arguments, TangentFunctions* cache = nullptr);

/// Forward-mode differentiation by source transformation (tangent-linear code): copies a primal, and computes beside
/// each active float its tangent in each direction. Each pointer has shadow pointers to the tangents of its memory.
class TangentWriter : Rewriter {
public:
    TangentWriter(const Analysis& analysis, Builder& into, size_t direction_count, TangentFunctions& cache);

    /// Gives the array whose scalars are the parameters `array` one array of tangents for each direction. If it is the
    /// target of contended minima or maxima, `final_values` holds its contents after the launch.
    void bind_array(ValueList array, llvm::ArrayRef<TypedValue> tangents, const TypedValue* final_values);
    /// Sets the tables in which pointers that are loaded from memory find their tangents; see `TangentKernel`.
    void bind_tables(TypedValue addresses, std::vector<TypedValue> tables);

    Duals run(const Duals& arguments);

    /// Whether the tangent of `access` goes to the thread whose operand equals the element's final value.
    static bool needs_final_value(const Analysis& analysis, const Op& access);

private:
    /// The companions of a pointer are the shadow address for each direction, then that of the final values, then
    /// whether the memory has tangents. Those of an active float are its tangents.
    size_t get_final_index() const { return direction_count_; }
    size_t get_presence_index() const { return direction_count_ + 1; }
    bool has_shadow(Value old) const;
    Value get_tangent(Value old, size_t direction) const;
    Values get_shadow(Value pointer);
    /// Maps `olds`, and appends their companions wherever the corresponding value of `models` has companions.
    Values flatten(ValueList olds, ValueList models);
    /// The inverse of `flatten`: binds `olds` and their companions.
    void bind_flattened(ValueList olds, ValueList flattened, ValueList models);
    Values rewrite_region(const Region& region, ValueList models);

    void rewrite(const Op& op) override;
    void rewrite_arithmetic(const Op& op);
    void write_product_tangents(const Op& op);
    void rewrite_branch(const Op& op);
    void rewrite_loop(const Op& op);
    void rewrite_for_all(const Op& op);
    void rewrite_call(const Op& op);
    std::vector<Values> apply_custom_gradient(const Op& call, const Duals& arguments);
    Duals call_tangent_function(const Function& callee, const Duals& arguments);

    // In tangent_memory.cpp.
    Values derive_shadow(const Op& op, Value pointer);
    Value get_shadow_stride(Value stride, size_t index);
    Values look_up_shadow(Value pointer);
    void write_access_tangents(const Op& op);
    void write_extremum_tangents(const Op& op, ValueList shadow);
    void write_matmul_tangents(const Op& op);

    const Analysis& analysis_;
    const size_t direction_count_;
    std::vector<Values> companions_;
    /// For a stride of an array, the equal stride of each shadow array. Passes know an array only by its own strides.
    llvm::DenseMap<uint32_t, Values> strides_;
    TypedValue addresses_;
    std::vector<TypedValue> tables_;
    TangentFunctions& tangent_functions_;
};

}  // namespace weft::ir::autodiff
