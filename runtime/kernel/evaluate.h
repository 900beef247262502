#pragma once

#include "runtime/array/value.h"
#include "runtime/kernel/module.h"

namespace weft::runtime {

template <class Alternative>
const Alternative* as(const frontend::EvaluatedValue& datum) {
    return std::get_if<Alternative>(&datum.value);
}

/// A number or a list of them.
std::vector<int64_t> extents_of(const frontend::EvaluatedValue& datum);

/// Turns what the front end evaluated into values and arrays on a module's device.
class ValueBuilder {
public:
    explicit ValueBuilder(ModuleState& module) : module_(module), device_(module.device.handle()) {}

    /// Without `type`, the type is inferred as it would in Warp: `1.0` is a float32, and `[1, 2]` an array of int32.
    Value make(const frontend::EvaluatedValue& datum, const std::optional<ir::Type>& type);

private:
    /// The required element type and rank. Whichever is unset is inferred from the evaluated value.
    struct ArrayConstraints {
        std::optional<ir::Type> element;
        std::optional<int> rank;
    };

    void write(const frontend::EvaluatedValue& datum, const ir::Type& type, uint32_t offset, ValueState& value);
    void write_components(const frontend::EvaluatedValue& datum, const ir::Type& type, uint32_t offset,
                          ValueState& value);

    Array build_array(const frontend::EvaluatedValue& datum, const ArrayConstraints& constraints);
    Array build_from_call(const frontend::EvaluatedValue::Call& call, ArrayConstraints constraints);
    Array build_from_literal(const frontend::EvaluatedValue& datum, const ArrayConstraints& constraints);

    ModuleState& module_;
    weft::Device device_;
};

}  // namespace weft::runtime
