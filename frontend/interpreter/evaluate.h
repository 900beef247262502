#pragma once

#include "frontend/interpreter/context.h"

namespace weft::frontend {

/// The variables of a call, a comprehension, or one statement of a module or class.
class Frame final : public HeapObject, public Namespace {
public:
    /// A `transparent` frame only collects what a statement binds: functions defined in it close over the parent.
    explicit Frame(Namespace& parent, bool transparent = false)
        : parent_(parent), parent_reference_(parent.get_reference()), transparent_(transparent) {}

    std::string describe() const override { return "a frame"; }
    void visit_references(ReferenceVisitor visit) override;
    Object get_reference() override { return *this; }
    std::optional<Object> lookup(const EvalContext& here, std::string_view name) override;
    void add_names(std::vector<std::string>& names) const override;
    Namespace& enclosing() override { return transparent_ ? parent_.enclosing() : *this; }
    Namespace& frozen(const EvalContext& here) override;
    SourceModule* module() override { return parent_.module(); }

    const ExecutionTime* get_time() const override { return parent_.get_time(); }

    /// Assigns to a variable of this frame, or to the outer one that `declarations` names.
    void bind(const EvalContext& here, std::string_view name, const Object& value);
    /// Deletes the variable that `bind` would assign to.
    void unbind(const EvalContext& here, std::string_view name);
    /// The innermost frame, from this one outward, that has the variable; or null.
    Frame* find_owner(std::string_view name);
    /// The value that a definition of this name replaces, if any.
    std::optional<Object> replaced(const EvalContext& here, std::string_view name);

    Attributes variables;
    /// For a call, its first argument, which `super()` needs.
    Object receiver;
    /// The keyword, `global` or `nonlocal`, of each name that is declared so.
    llvm::StringMap<std::string_view> declarations;
    /// For the call of a generator function, what receives the value of each `yield`.
    std::optional<ItemVisitor> consumer;

private:
    Frame& get_binding_frame(const EvalContext& here, std::string_view name);

    Namespace& parent_;
    Object parent_reference_;
    bool transparent_;
};

/// The value of an expression, with Python's meaning.
Object evaluate(InterpreterContext& session, const Node& expression, Namespace& scope);

/// Evaluates a `def` or a `lambda`, without its decorators.
Object make_function(const EvalContext& here, const Node& definition, Namespace& scope);

/// Runs a statement, and returns the value that it returns, if it does.
std::optional<Object> execute(InterpreterContext& session, const Node& statement, Frame& frame);
void assign(InterpreterContext& session, const Node& target, const Object& value, Frame& frame);

}  // namespace weft::frontend
