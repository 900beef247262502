#pragma once

#include "frontend/interpreter/object.h"

namespace weft::frontend {

/// The result of `wp.grad(function)`, which only kernels can call.
class GradientFunction final : public HeapObject {
public:
    explicit GradientFunction(Object of) : function(std::move(of)) {}

    std::string describe() const override { return "the result of wp.grad"; }

    const Object function;
};

}  // namespace weft::frontend
