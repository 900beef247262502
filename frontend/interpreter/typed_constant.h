#pragma once

#include "builtins/core/registry.h"
#include "frontend/interpreter/context.h"

// Constants that have a kernel type. The builtins compute them: a call is lowered into a scratch function, where the
// builder folds it.
namespace weft::frontend {

/// A scalar, vector, matrix, quaternion or transform.
class TypedConstant final : public HeapObject {
public:
    TypedConstant(ir::Type of, std::vector<ir::Constant> components)
        : type(std::move(of)), parts(std::move(components)) {}

    std::string describe() const override { return "a " + type.name(); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    std::optional<Objects> items(const EvalContext& here) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    void set_item(const EvalContext& here, const Object& index, const Object& value) override;
    bool returns_copies() const override { return true; }
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;
    std::optional<Object> get_number() const override;
    std::optional<ir::Type> get_value_type() const override { return type; }

    const ir::Type type;
    std::vector<ir::Constant> parts;
    /// Whether it is a copy of a part of another, so that changing it would be lost.
    bool is_component_copy = false;

private:
    void set_parts(const EvalContext& here, const ir::Field& which, const Object& value);
};

/// A struct. Its fields keep the objects they were given, since on the command line these may describe arrays.
class StructConstant final : public HeapObject {
public:
    explicit StructConstant(ir::Type of) : type(std::move(of)), fields(type.fields().size()) {}

    std::string describe() const override { return "a " + type.name(); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    std::vector<std::string> attribute_names() const override;
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;
    std::optional<ir::Type> get_value_type() const override { return type; }

    const ir::Type type;
    std::vector<std::optional<Object>> fields;
};

/// A function of the `wp` module.
class BuiltinFunction final : public HeapObject {
public:
    explicit BuiltinFunction(const builtins::Builtin& of) : builtin(of) {}

    std::string describe() const override { return fmt::format("the builtin '{}'", builtin.name); }
    Object call(const Call& call) override;
    Object subscript(const EvalContext& here, const Object& index) override;

    const builtins::Builtin& builtin;
};

/// A named part of a value: a struct's field, `.x` to `.w`, or a transform's `.p` and `.q`.
std::optional<ir::Field> find_member(const ir::Type& type, std::string_view name);
[[noreturn]] void throw_unknown_member(Location at, const ir::Type& type, std::string_view name);

/// A bool, int or float of the same value.
Object python_number(ir::Constant constant);
/// An int, a float or an enum's member; nothing for other objects.
std::optional<builtins::Literal> as_literal(const EvalContext& here, const Object& object);
/// A bool, a typed constant, a struct or a literal in its default type; nothing for other objects.
std::optional<ir::TypedValue> as_term(const EvalContext& here, ir::Builder& b, const Object& object);
/// Converts a literal to the type `expected`. Returns nullopt if `object` has another type.
std::optional<ir::TypedValue> as_term(const EvalContext& here, ir::Builder& b, const Object& object,
                                      const ir::Type& expected);
/// Anything but a function.
builtins::Argument as_argument(const EvalContext& here, ir::Builder& b, const Object& object);

Object construct(const Call& call, const ir::Type& type);
Object apply_operator(const EvalContext& here, Operator op, Objects operands);

}  // namespace weft::frontend
