#pragma once

#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "weft/device.h"

namespace weft::runtime {

struct ArrayRequirements {
    Type element;
    weft::Device device;
    std::optional<int64_t> length;
    bool is_contiguous = true;
};

/// Throws `ArgumentError` about the argument `name` unless `array` has rank 1 and meets the requirements.
inline void require_array(std::string_view name, const Array& array, const ArrayRequirements& expected) {
    if (const Type type = Type::array(expected.element); array.type() != type) {
        throw_argument_error("invalid type of '{}': expected {}, got {}", name, type.name(), array.type().name());
    }
    if (expected.is_contiguous && !array.is_contiguous()) throw_argument_error("'{}' must be contiguous", name);
    if (array.device() != expected.device) {
        throw_argument_error("'{}' is on {}; expected {}", name, array.device().name(), expected.device.name());
    }
    if (expected.length && array.size() != *expected.length) {
        throw_argument_error("'{}' has {} elements; expected {}", name, array.size(), *expected.length);
    }
}

inline void require_no_capture(const weft::Device& device, std::string_view object) {
    if (find_capture(device.state())) {
        throw_argument_error("cannot create {} during a graph capture; create it first, and capture its updates",
                             object);
    }
}

}  // namespace weft::runtime
