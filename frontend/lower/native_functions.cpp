#include "frontend/lower/native_functions.h"

#include "frontend/lower/snippet_imports.h"
#include "ir/analysis/native_snippet.h"
#include "ir/core/arrays.h"
#include "ir/core/tile_ops.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;

/// Builds a native function and a call of it. A native function has only value parameters, so a reference is passed
/// as an array of one element, and a C++ declaration before the snippet binds the name.
class SnippetCall {
public:
    SnippetCall(ir::Builder& b, std::string name)
        : b_(b), callee_(std::make_shared<ir::Function>(ir::FunctionInfo{std::move(name), b.location})) {}

    void add_value(std::string name, const ir::TypedValue& value) {
        ir::Builder inner(*callee_);
        ir::add_parameter(inner, std::move(name), value.type);
        llvm::append_range(operands_, value.scalars);
    }

    void add_reference(const std::string& name, ir::Value address, const ir::Type& type) {
        add_value("weft_" + name, ir::contiguous_array(b_, address, type, b_.i32(1)));
        declarations_ += fmt::format("wp::gradient_t weft_view_{0}(weft_{0}); auto& {0} = weft_view_{0}[0];\n", name);
    }

    /// `gradient` may be null at run time.
    void add_gradient_array(const std::string& name, const ir::TypedValue& gradient) {
        add_value("weft_" + name, gradient);
        declarations_ += fmt::format("wp::gradient_t {0}(weft_{0});\n", name);
    }

    /// Adds a parameter to the calling function, and passes it on. Returns its value, which is a reference's address.
    ir::TypedValue forward(const SnippetParameter& parameter) {
        const ir::TypedValue value =
            ir::add_parameter(b_, parameter.name, parameter.is_reference ? ir::Scalar::Ptr : parameter.type);
        if (parameter.is_reference) {
            add_reference(parameter.name, value.value(), parameter.type);
        } else {
            add_value(parameter.name, value);
        }
        return value;
    }

    std::shared_ptr<ir::Function> finish_callee(std::string_view text, const ir::Type& result) {
        callee_->info.native = (declarations_.empty() ? "" : declarations_ + "#line 1\n").append(text);
        callee_->info.result = result;
        ir::Builder inner(*callee_);
        inner.location = b_.location;
        emit_snippet_imports(inner, text);
        callee_->body.yields = ir::make_zero_value(inner, result).scalars;
        return callee_;
    }

    ir::Values emit(std::string_view text, const ir::Type& result) {
        return b_.call(finish_callee(text, result), operands_);
    }

private:
    ir::Builder& b_;
    std::shared_ptr<ir::Function> callee_;
    ir::Values operands_;
    std::string declarations_;
};

bool is_block_barrier(std::string_view text, int block_dim) {
    constexpr int warp_size = 32;
    const ir::SnippetBarrier barrier = ir::classify_barrier(text);
    return barrier == ir::SnippetBarrier::Block || (barrier == ir::SnippetBarrier::Warp && block_dim <= warp_size);
}

}  // namespace

std::shared_ptr<ir::Function> lower_snippet(const Function& source, llvm::ArrayRef<SnippetParameter> parameters,
                                            const ir::Type& result, int block_dim) {
    auto wrapper = std::make_shared<ir::Function>(
        ir::FunctionInfo{.name = std::string(source.name()), .location = source.definition.location, .result = result});
    ir::Builder b(*wrapper);
    b.location = source.definition.location;
    SnippetCall call(b, wrapper->info.name);
    for (const SnippetParameter& parameter : parameters) call.forward(parameter);
    if (result.is(Kind::Void) && is_block_barrier(source.snippet, block_dim)) {
        ir::tiles::emit_barrier(b);
    } else if (llvm::any_of(parameters, std::mem_fn(&SnippetParameter::is_reference))) {
        wrapper->body.yields = call.emit(source.snippet, result);
    } else {
        return call.finish_callee(source.snippet, result);
    }
    return wrapper;
}

ir::FunctionRef lower_adjoint_snippet(const Function& source, llvm::ArrayRef<SnippetParameter> parameters,
                                      const ir::Type& result) {
    const auto adjoint = std::make_shared<ir::Function>(
        ir::FunctionInfo{fmt::format("adj_{}", source.name()), source.definition.location});
    ir::Builder b(*adjoint);
    b.location = source.definition.location;
    SnippetCall call(b, adjoint->info.name);
    std::vector<ir::TypedValue> values;
    for (const SnippetParameter& parameter : parameters) values.push_back(call.forward(parameter));
    if (!result.is(Kind::Void)) call.forward({"adj_ret", result});

    // Each adjoint has its primal's extents and strides, with zeros for floats and the gradient for each pointer.
    ir::Values accumulators(parameters.size());
    for (const auto& [parameter, value, accumulator] : llvm::zip(parameters, values, accumulators)) {
        const std::string name = "adj_" + parameter.name;
        for (ir::Value& scalar : value.scalars) {
            if (b.type(scalar) == ir::Scalar::Ptr) scalar = ir::add_parameter(b, "gradient", ir::Scalar::Ptr).value();
            if (ir::is_float(b.type(scalar))) scalar = b.zero(b.type(scalar));
        }
        if (parameter.is_reference) {
            call.add_reference(name, value.value(), parameter.type);
        } else if (value.type.is(Kind::Array)) {
            call.add_gradient_array(name, value);
        } else if (value.type.is(Kind::Tile)) {
            call.add_value(name, value);
        } else {
            accumulator = b.local(value.type.size());
            if (value.type.holds_array()) ir::store(b, accumulator, value);
            call.add_reference(name, accumulator, value.type);
        }
    }
    call.emit(*source.adjoint_snippet, {});

    std::vector<ir::Type> types;
    for (const auto& [value, accumulator] : llvm::zip(values, accumulators)) {
        types.push_back(value.type);
        const ir::TypedValue sum =
            accumulator ? ir::load(b, accumulator, value.type) : ir::make_zero_value(b, value.type);
        llvm::append_range(adjoint->body.yields, sum.scalars);
    }
    adjoint->info.result = ir::Type::tuple(types);
    return adjoint;
}

}  // namespace weft::frontend
