#pragma once

#include "builtins/core/argument_binding.h"
#include "frontend/interpreter/evaluate.h"

namespace weft::frontend {

/// A `def` or a `lambda`. Decorators give it a role; calling it from host Python interprets its body.
class Function final : public HeapObject {
public:
    enum class Role : uint8_t { Host, Device, Native, Kernel };

    Function(const Node& node, Namespace& live, Namespace& frozen)
        : definition(node),
          closure(live),
          at_definition(frozen),
          references_{live.get_reference(), frozen.get_reference()} {}

    std::string describe() const override;
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    Object call(const Call& call) override;
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;
    void visit_references(ReferenceVisitor visit) override;

    std::string_view name() const { return definition.text; }
    bool is_device_function() const { return role == Role::Device || role == Role::Native; }
    /// Evaluates the default of one of the definition's parameters, once.
    Object get_default(const EvalContext& here, const Node& parameter);
    /// Continues the overloads of what the name held before, if that was a device function too.
    void overload_of(const EvalContext& here, const std::optional<Object>& earlier);

    const Node& definition;
    Namespace& closure;
    Namespace& at_definition;
    Role role = Role::Host;
    Function* earlier_overload = nullptr;
    Function* gradient = nullptr;
    Function* replay = nullptr;
    /// The body of a native function.
    std::string_view snippet;
    std::optional<std::string_view> adjoint_snippet;
    /// Module options that hold for this kernel alone.
    Attributes options;
    /// What `wp.overload` declares: a type for some or all of the kernel's parameters, by name.
    std::vector<llvm::StringMap<ir::Type>> declared_types;

    /// For a function under `functools.cache`, each call so far and its result.
    std::optional<std::vector<std::pair<Call, Object>>> cached_results;

private:
    Object run_body(const Call& call);
    Frame& bind_parameters(const Call& call);

    std::array<Object, 2> references_;
    std::optional<bool> is_generator_;
    Attributes attributes_;
    llvm::DenseMap<const Node*, Object> defaults_;
};

/// Visits the names that a `def` reads when it is defined: in annotations, defaults and `wp.static`.
void visit_definition_time_names(const Node& definition, llvm::function_ref<void(std::string_view)> visit);

/// The parameters of a `def` or `lambda`, for `builtins::bind_arguments`.
llvm::SmallVector<builtins::FormalParameter> get_formal_parameters(const Node& definition);

}  // namespace weft::frontend
