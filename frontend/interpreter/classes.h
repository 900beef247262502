#pragma once

#include "frontend/interpreter/lazy_scope.h"

namespace weft::frontend {

/// A class of host Python: a holder of constants, an enum, a simple record, or a struct before its decorator.
class Class final : public HeapObject, public LazyScope {
public:
    enum class Kind : uint8_t { Plain, Fields, Enum, Flag };

    Class(const EvalContext& here, const Node& node, Namespace& scope);

    std::string describe() const override;
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    std::vector<std::string> attribute_names() const override;
    Object call(const Call& call) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    std::optional<Objects> items(const EvalContext& here) override;
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;
    std::optional<ir::Type> get_named_type() const override {
        return is_enum() ? ir::Scalar::I32 : numeric_base ? numeric_base : kernel_type;
    }
    Namespace& enclosing() override { return closure_; }
    SourceModule* module() override { return closure_.module(); }

    bool is_enum() const { return kind >= Kind::Enum; }
    bool derives_from(const Class& other) const { return llvm::is_contained(mro_, &other); }
    llvm::ArrayRef<Class*> get_bases() const { return llvm::ArrayRef(mro_).drop_front(); }
    void inherit(const EvalContext& here, const Class& base);
    /// What this class or a base binds to the name, as the body left it.
    std::optional<Object> find(const EvalContext& here, std::string_view name);
    /// The fields of a dataclass or a named tuple, in order.
    std::vector<std::string_view> get_field_names(const EvalContext& here) const;
    /// The type that `@wp.struct` makes of it.
    ir::Type as_struct(const EvalContext& here);

    const Node& definition;
    /// `Fields` is a dataclass or a named tuple.
    Kind kind = Kind::Plain;
    /// Whether instances are also ints or tuples, as those of an `IntEnum` or a `NamedTuple` are.
    bool has_builtin_base = false;
    /// The vector or matrix type that it derives from, and stands for.
    std::optional<ir::Type> numeric_base;
    /// For a class such as `wp.Texture2D`, the type that it names in annotations.
    std::optional<ir::Type> kernel_type;

private:
    void after_running(const EvalContext& here, size_t site, Frame& frame) override;
    /// The name of the enum member that a statement defines, or nothing.
    std::string_view member_at(size_t site) const;
    Object member(const EvalContext& here, std::string_view name, const Object& value);
    Object instantiate(const Call& call);

    Namespace& closure_;
    /// This class, then its bases in the order of search.
    std::vector<Class*> mro_{this};
    Attributes assigned_, members_;
};

/// An instance of a host class, or a member of an enum.
class Instance final : public HeapObject {
public:
    explicit Instance(Class& of) : type(of) {}

    std::string describe() const override { return fmt::format("a {}", type.definition.text); }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;
    void set_attribute(const EvalContext& here, std::string_view name, const Object& value) override;
    std::vector<std::string> attribute_names() const override;
    Object call(const Call& call) override;
    Object subscript(const EvalContext& here, const Object& index) override;
    std::optional<Objects> items(const EvalContext& here) override;
    void iterate(const EvalContext& here, ItemVisitor visit) override;
    std::optional<int64_t> get_length(const EvalContext& here) override;
    bool get_truth(const EvalContext& here) override;
    void set_item(const EvalContext& here, const Object& index, const Object& value) override;
    bool accepts_slices() const override { return true; }
    std::optional<Object> apply_operator(const EvalContext& here, Operator op, OperandRole role,
                                         const Object& other) override;
    std::optional<std::string> format(const EvalContext& here, TextStyle style) override;
    std::optional<Object> get_number() const override { return number; }
    void visit_references(ReferenceVisitor visit) override;

    void delete_attribute(const EvalContext& here, std::string_view name);
    /// Calls a special method such as `__len__`. Returns nothing if the class lacks it, or at compile time, where the
    /// analysis of side effects would not see the call.
    std::optional<Object> call_special_method(const EvalContext& here, std::string_view name, Objects arguments = {});
    /// Fails if the class has one of `methods`, which the caller would otherwise ignore.
    void reject_if_defined(const EvalContext& here, llvm::ArrayRef<std::string_view> methods) const;
    /// The tuple by which a dataclass or a named tuple is compared. Nothing if the instance is compared by identity.
    std::optional<Object> get_compared_fields(const EvalContext& here);

    Class& type;
    Attributes fields;
    /// The names of `fields` in the order of their first assignment, in a running program.
    std::vector<std::string_view> field_order;
    /// The value of an enum's member, if it is a number.
    std::optional<Object> number;

private:
    bool is_named_tuple() const { return type.kind == Class::Kind::Fields && type.has_builtin_base; }
    Object get_field_tuple(const EvalContext& here);
};

/// `dataclasses.field(default_factory=...)`.
class DefaultFactory final : public HeapObject {
public:
    explicit DefaultFactory(Object of) : factory(std::move(of)) {}
    std::string describe() const override { return "a field of a dataclass"; }

    const Object factory;
};

/// What `staticmethod`, `classmethod` and `property` make of a function.
class Descriptor final : public HeapObject {
public:
    enum class Kind : uint8_t { Static, OfClass, Property };

    Descriptor(Kind of, Object wrapped) : kind(of), function(std::move(wrapped)) {}
    std::string describe() const override { return "a method"; }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override;

    const Kind kind;
    const Object function;
    Object setter;
};

/// A class's attribute `found` as `owner` or, if it is not null, `instance` hands it out.
Object bind_attribute(const EvalContext& here, const Object& found, Class& owner, Instance* instance);

/// Python's `isinstance`.
bool is_instance(const EvalContext& here, const Object& value, const Object& type);

/// `super()` in a method.
Object make_super(const Call& call);

/// What a `class` statement gives before its decorators.
Object define_class(const EvalContext& here, const Node& node, Frame& frame);

}  // namespace weft::frontend
