#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "frontend/interpreter/evaluate.h"

namespace weft::frontend {

/// The body of a module or class. `initialize` runs the statements that have side effects, in order. The others run on
/// demand, when a name that they bind is looked up, and see names and objects as they were at their own time.
class LazyScope : public Namespace {
public:
    /// `outer` answers the names that the body does not bind.
    LazyScope(const Node& body, Namespace& outer);

    /// Does nothing after the first call. A statement that fails invalidates what it may have changed.
    void initialize(const EvalContext& here);

    std::optional<Object> lookup(const EvalContext& here, std::string_view name) override;
    void add_names(std::vector<std::string>& names) const override;
    Namespace& frozen(const EvalContext& here) override;

    /// The value that the body leaves in a name.
    std::optional<Object> final_value(const EvalContext& here, std::string_view name);
    /// Whether the name's last definition is being evaluated now.
    bool is_being_defined(std::string_view name) const;
    /// Null if the body does not bind the name.
    const Node* find_last_definition(std::string_view name) const;
    std::vector<std::string> own_names() const;

    /// The statements in order. An `if`, `try` or `with` is replaced by its conditions and the statements in it.
    size_t statement_count() const { return sites_.size(); }
    const Node& statement(size_t site) const { return *sites_[site].statement; }
    /// Whether Python would reach the statement.
    bool is_reached(const EvalContext& here, size_t site);
    /// Runs the statement unless it has run, and returns what it bound.
    Frame& run(const EvalContext& here, size_t site);

protected:
    /// Assigns to a name from outside the body's own statements. An empty `name` stands for every name.
    void assign_externally(const EvalContext& here, std::string_view name, const Object& value);

    /// A value from elsewhere that replaces the body's own.
    virtual std::optional<Object> overridden(const EvalContext&, std::string_view) { return std::nullopt; }
    /// Sees what a statement bound before anything else does.
    virtual void after_running(const EvalContext&, size_t /*site*/, Frame&) {}

    Namespace& outer_;

private:
    class Snapshot;
    static constexpr size_t none = SIZE_MAX;

    /// Requires an outcome of the condition at a site.
    struct Guard {
        size_t site = none;
        bool outcome = true;
    };
    struct Site {
        const Node* statement;
        Guard guard;
        /// An expression that an `if` tests, or a `try`, whose outcome is whether its imports succeed.
        bool is_condition = false;
        bool outcome = false;
        bool is_running = false;
        ExecutionTime time;
        Frame* result = nullptr;
        /// Set if the statement has side effects and failed, so that it cannot run again.
        std::optional<CompileError> failure;
    };
    struct ExternalAssignment {
        Object value;
        /// The site that was running, or `none` after the last.
        size_t position;
    };

    void add(const Node& statement, Guard guard);
    size_t add_site(const Node& statement, Guard guard, bool is_condition);
    void initialize_site(const EvalContext& here, size_t site);
    void run_for_effects(const EvalContext& here, size_t site);
    Frame& execute_site(const EvalContext& here, size_t site);

    bool is_module();
    /// The site that is running at the current time, or `none`.
    size_t get_position(const EvalContext& here);
    std::optional<Object> value_before(const EvalContext& here, std::string_view name, size_t position);
    std::optional<Object> starred(const EvalContext& here, std::string_view name, size_t first, size_t end);
    std::optional<Object> lookup_at(const EvalContext& here, std::string_view name, size_t position);

    std::vector<Site> sites_;
    /// The sites that bind each name.
    llvm::StringMap<llvm::SmallVector<size_t, 1>> bindings_;
    llvm::StringMap<ExternalAssignment> external_assignments_;
    /// The sites of `from ... import *`.
    std::vector<size_t> stars_;
    /// How many sites `initialize` has started, and the number of the first statement after it ended.
    std::optional<size_t> started_count_;
    size_t end_number_ = none;
    /// The innermost site of this scope that is being evaluated, and its frame.
    size_t position_ = none;
    Frame* frame_ = nullptr;
};

}  // namespace weft::frontend
