#pragma once

#include "runtime/repl/native.h"

// The core of NumPy: strided arrays in host memory. The rest is in library/numpy.py.
namespace weft::repl {

using Extents = llvm::SmallVector<int64_t, 4>;

/// The fields of a NumPy array, which views copy.
struct NdView {
    /// A scalar or a struct.
    ir::Type element;
    Extents shape;
    /// In bytes.
    Extents strides;
    std::byte* data = nullptr;
    std::shared_ptr<void> owner;

    int64_t get_size() const;
    bool is_contiguous() const;
};

/// An `np.ndarray`, or a NumPy scalar. Its methods are the functions `_ndarray_NAME` of library/numpy.py.
class NdArray final : public HeapObject, public NdView {
public:
    explicit NdArray(NdView view, bool scalar = false) : NdView(std::move(view)), is_scalar(scalar) {}

    std::string describe() const override { return is_scalar ? "a NumPy scalar" : "a NumPy array"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    std::vector<std::string> attribute_names() const override;
    Object subscript(const EvalContext& here, const Object& index) override;
    void set_item(const EvalContext& here, const Object& index, const Object& value) override;
    std::optional<Objects> items(const EvalContext& here) override;
    std::optional<int64_t> get_length(const EvalContext&) override {
        return shape.empty() ? std::nullopt : std::optional(shape[0]);
    }
    bool get_truth(const EvalContext& here) override;
    bool accepts_slices() const override { return true; }
    std::optional<Object> apply_operator(const EvalContext& here, frontend::Operator op, frontend::OperandRole role,
                                         const Object& other) override;
    std::optional<std::string> format(const EvalContext& here, frontend::TextStyle style) override;
    std::optional<Object> get_number() const override;
    std::optional<ir::Type> get_value_type() const override {
        return is_scalar ? std::optional(element) : std::nullopt;
    }

    /// Whether it is an immutable value such as `np.float32(1)`, rather than an array of rank 0.
    const bool is_scalar;
};

/// Zeroed and contiguous.
NdView allocate_view(const EvalContext& here, const ir::Type& element, llvm::ArrayRef<int64_t> shape);
/// Converts a number, a vector, an array or nested sequences of those. A NumPy array is not copied.
NdView to_view(const EvalContext& here, const Object& object);
/// Returns a scalar if `view` has rank 0.
Object make_result(const EvalContext& here, NdView view);
/// Shares the memory of a strided array of the CPU, and copies any other.
Object view_as_ndarray(const EvalContext& here, const Array& array);
const NdArray& get_ndarray(const Call& call, size_t index);

/// Raises `ValueError` if `view` cannot be broadcast to `shape`.
NdView broadcast_view(const EvalContext& here, NdView view, llvm::ArrayRef<int64_t> shape);
/// Broadcasts `source`, and converts its numbers as a C cast does. The two may overlap.
void copy_elements(const EvalContext& here, const NdView& target, NdView source);
/// The type that NumPy gives to a result of operands of types `a` and `b`.
ir::Scalar promote_types(ir::Scalar a, ir::Scalar b);

}  // namespace weft::repl
