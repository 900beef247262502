#pragma once

#include "frontend/interpreter/evaluate.h"

// What the front end asks of a running Python, beyond what it asks of any heap object or namespace.
namespace weft::frontend {

/// An object of the host.
class HostEntity : public HeapObject {
public:
    /// The builtin that calling it in a kernel means, or nothing.
    std::string builtin;
    /// The value of an enum's member.
    std::optional<Object> number;

    std::optional<Object> get_number() const override { return number; }
};

/// The names of a function that the host defined.
class HostedScope : public Namespace {
public:
    /// The argument of `wp.static`. `locals` holds the function's own variables that it mentions.
    virtual Object evaluate_static(const EvalContext& here, const Node& expression, Frame& locals) = 0;
    /// An attribute that the host has set on the function.
    virtual std::optional<Object> find_function_attribute(const EvalContext& here, std::string_view name) = 0;
    /// The function whose overloads the host has added to the builtin `name`.
    virtual std::optional<Object> find_builtin_overloads(const EvalContext& here, std::string_view name) = 0;
};

/// A `ModuleOptions::host` that supplies the module's one kernel, because a running program defined it.
class KernelProvider : public Namespace {
public:
    std::optional<Object> lookup(const EvalContext&, std::string_view) override { return std::nullopt; }

    virtual KernelSignature get_signature() = 0;
    virtual LoweredKernel lower(const KernelRequest& request) = 0;
};

}  // namespace weft::frontend
