#pragma once

#include "runtime/repl/native.h"

namespace weft::repl {

/// A `wp.array`. Its methods are the functions `_array_NAME` of library/warp.py.
class ArrayObject final : public HeapObject {
public:
    explicit ArrayObject(Array of) : array(std::move(of)) {}

    std::string describe() const override { return "an array"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    std::vector<std::string> attribute_names() const override;
    Object subscript(const EvalContext& here, const Object& index) override;
    void set_item(const EvalContext& here, const Object& index, const Object& value) override;
    std::optional<Objects> items(const EvalContext& here) override;
    std::optional<int64_t> get_length(const EvalContext&) override { return array.shape()[0]; }
    bool accepts_slices() const override { return true; }
    bool returns_copies() const override { return true; }
    std::optional<Object> apply_operator(const EvalContext& here, frontend::Operator op, frontend::OperandRole role,
                                         const Object& other) override;
    std::optional<std::string> format(const EvalContext& here, frontend::TextStyle style) override;
    std::optional<ir::Type> get_value_type() const override;

    void replace(const Array& other) {
        array = other;
        gradient_ = {};
    }

    Array array;

private:
    /// Cached, so that `a.grad is a.grad`.
    Object gradient_;
};

Object make_array_object(const EvalContext& here, const Array& array);

/// Returns the array that is argument `index` of `call`.
const Array& get_array(const Call& call, size_t index = 0);
/// Like `get_array`, but None gives nothing.
std::optional<Array> find_array(const Call& call, size_t index);

}  // namespace weft::repl
