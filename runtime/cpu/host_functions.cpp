#include "runtime/cpu/host_functions.h"

#include "runtime/array/value.h"
#include "runtime/core/errors.h"

namespace weft::runtime {
namespace {

void require_signature(const ir::FunctionInfo& declared, const HostFunction::Signature& host) {
    if (host.parameters.size() != declared.parameters.size())
        throw_argument_error("its number of parameters is {}, but the source declares {}", host.parameters.size(),
                             declared.parameters.size());
    for (const auto [parameter, type] : llvm::zip(declared.parameters, host.parameters))
        with_error_context("parameter", parameter.name, [&] { require_same_layout(to_public(parameter.type), type); });
    if (declared.result.is(ir::Type::Kind::Void) == host.result.has_value())
        throw_argument_error("it returns {}, but the source declares {}", host.result ? "a value" : "nothing",
                             declared.result.name());
    if (host.result)
        with_error_context("the result of", declared.name,
                           [&] { require_same_layout(to_public(declared.result), *host.result); });
}

}  // namespace

HostFunction::Untyped bind_host_function(const HostFunctions* functions, const ir::FunctionInfo& declared) {
    if (!functions || !functions->contains(declared.name)) return {};
    const HostFunction& function = functions->at(declared.name);
    with_error_context("host function", declared.name, [&] {
        const auto has_pointers = [](const ir::Type& type) {
            return llvm::any_of(type.scalars(), [](ir::ScalarField part) { return part.type == ir::Scalar::Ptr; });
        };
        if (has_pointers(declared.result) ||
            llvm::any_of(declared.parameters, [&](const ir::Parameter& each) { return has_pointers(each.type); }))
            throw_argument_error("it cannot take or return arrays");
        if (function.signature) require_signature(declared, *function.signature);
    });
    return function.call;
}

}  // namespace weft::runtime
