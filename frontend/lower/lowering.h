#pragma once

#include <llvm/ADT/StringSet.h>

#include <array>

#include "builtins/core/registry.h"
#include "frontend/lower/assignment_analysis.h"
#include "frontend/lower/instantiation_context.h"
#include "frontend/lower/local_arrays.h"
#include "frontend/lower/operand.h"
#include "frontend/lower/overload_resolver.h"

namespace weft::frontend {

/// Lowers the body of one kernel or function to pre-SSA form. An invalid statement is reported and skipped, so
/// that one run finds several errors.
class FunctionLowering {
public:
    /// With a `primal_count`, the function is a `@wp.func_grad`, and returns the adjoints of that many parameters.
    static std::shared_ptr<ir::Function> run(InstantiationContext& instantiation, const Function& source,
                                             const std::vector<Input>& inputs, bool backward,
                                             std::optional<size_t> primal_count = std::nullopt);

    /// What earlier passes over the function found that the next must do differently.
    struct Decisions {
        /// The locals that need an address.
        llvm::StringSet<> in_memory;
        /// The locals that are assigned both a local array and another array, and so hold references.
        llvm::StringSet<> array_references;
        /// The locals that are read after paths have assigned them tiles of different layouts, and so keep their first.
        llvm::StringSet<> merged_tiles;
        /// The loops that compile only with a constant index.
        llvm::DenseSet<const Node*> unrolled_loops;
        /// The short loops that are not worth unrolling, and whether the function compiles only if they are unrolled.
        llvm::DenseSet<const Node*> rolled_loops;
        bool forbids_rolling = false;
    };

    FunctionLowering(InstantiationContext& instantiation, const Function& source, bool backward, Decisions& decisions);

private:
    struct Local {
        size_t id = 0;
        /// From the first assignment of a run-time value.
        std::optional<ir::Type> type;
        std::vector<ir::Variable> variables;
        /// In place of variables, for a local that lives in memory.
        ir::Value address;
        /// In place of variables, for an array parameter that is never assigned.
        std::optional<ir::TypedValue> fixed;
        /// Set if every assignment gives it a local array.
        std::optional<LocalArrays::Shape> array_shape;
        Location first_assignment;
        /// How often the name has started afresh with another type, as `_` and loop indices may.
        int generation = 0;
        /// Whether it has held something that exists only at compile time.
        bool was_static = false;
        /// Whether an assignment failed, so that its uses would only repeat the error.
        bool is_poisoned = false;
        bool has_unset_warning = false;
        /// Whether it is a `wp.ref` parameter.
        bool is_reference = false;

        LValue lvalue() const {
            LValue storage = address ? LValue::at_address(*type, address) : LValue::of_variables(*type, variables);
            storage.is_shared = is_reference;
            return storage;
        }
    };
    struct Loop {
        /// Set by `break`, for the loops that must know.
        std::optional<ir::Variable> broke;
        std::optional<AssignmentAnalysis::Exits> exits;
        bool is_endless = false;
    };
    /// Aborts a statement whose error has been reported already.
    struct ErrorAlreadyReported {};

    EvalContext here(Location at) const { return {session_, at}; }
    /// Sets the builder's location too.
    builtins::Context context(Location at);

    // lowering.cpp: the function as a whole.
    void lower(const std::vector<Input>& inputs);
    void lower_gradient(const std::vector<Input>& inputs, size_t primal_count);
    void declare(const std::vector<Input>& inputs);
    void declare_result();
    std::shared_ptr<ir::Function> finish();
    /// Runs `work`. If it throws a compile error, records the error and returns false.
    bool try_lower(llvm::function_ref<void()> work);
    /// Counts the IR made since the last call against the limit.
    void consume_op_budget(Location at);
    void lower_return(const Node& node);
    ir::Values adjoint_values();
    /// Makes the arrays in `adjoint` those of `primal`, over new parameters that point to their gradients.
    void point_at_gradients(const ir::TypedValue& primal, const LValue& adjoint);

    // names.cpp
    Local* find_local(std::string_view name);
    bool is_local(const Node* node) { return node && node->is(Syntax::Name) && find_local(node->text); }
    Operand lower_name(const Node& node);
    std::optional<Operand> read_local(const Node& node);
    std::optional<Object> find_global(const Node& node);
    [[noreturn]] void throw_undefined(const Node& node);
    void assign_local(const Node& target, const Operand& value, bool may_change_type = false);
    /// Returns the value that `local` is to hold when it is assigned `value`, which contains arrays.
    ir::TypedValue prepare_array_assignment(Local& local, const Node& target, const ir::TypedValue& value,
                                            bool may_change_type);
    void allocate(Local& local, std::string_view name, const ir::Type& type, Location at);
    /// Moves the root variable of the expression `lvalue` to memory, from the next pass on.
    void move_to_memory(const Node& lvalue);
    /// The function's scope at its definition, with the locals that the expression names.
    Namespace& static_scope(const Node& expression);

    // statements.cpp
    void lower_block(const Node& node);
    void lower_statement(const Node& node);
    void lower_assignment(const Node& node);
    void lower_declaration(const Node& node);
    void assign(const Node& target, const Operand& value);
    void store(const Operand& target, const Operand& value);
    void lower_augmented_assignment(const Node& node);
    /// Does `target OP= value` as one atomic update, if other threads can access `target` and the types allow it.
    bool update_atomically(const Operand& target, const Node& statement, const Operand& value);
    void lower_branch(llvm::ArrayRef<const Node*> arms);
    void lower_assertion(const Node& node);
    /// An object if the condition is a constant, and otherwise a bool value.
    Operand lower_condition(const Node& node);

    // loops.cpp
    void lower_for(const Node& node);
    void lower_while(const Node& node);
    /// `range(...)` as a value.
    ir::TypedValue make_range(const Node& call);
    /// The header of a `for` without any `reversed` around it, and whether it runs backwards.
    std::pair<Operand, bool> lower_loop_header(const Node& node);
    void set_index(const Node& loop, const Operand& value);
    bool should_unroll(const Node& loop, uint64_t count);
    bool is_worth_rolling(const Node& loop, llvm::ArrayRef<ir::Op*> unrolled_ops);
    /// Unrolls `rolled_loops` in the next pass. Returns whether there are any.
    bool undo_rolling();
    void unroll(const Node& node, Loop& loop, uint64_t count, llvm::function_ref<Operand(uint64_t)> item);
    /// `emit` makes the IR loop around the body that it is given.
    void lower_run_time_loop(const Node& node, Loop& loop, bool is_entered,
                             llvm::function_ref<void(ir::Builder::Body)> emit);
    Loop begin_loop(const Node& node, bool is_unrolled);
    void lower_loop_else(const Node& node, const Loop& loop);
    void lower_loop_exit(const Node& node);

    // query_loops.cpp
    void lower_query_for(const Node& node, const Operand& query);
    /// Lowers `while wp.hash_grid_query_next(query, index)` like a `for`, unless the body uses `query`.
    bool try_lower_query_while(const Node& node);

    // expressions.cpp
    /// May return an lvalue, which `lower_value` would load.
    Operand lower_expression(const Node& node);
    Operand lower_value(const Node& node) { return convert_.read(lower_expression(node)); }
    Operand dispatch(const Node& node);
    Operand lower_tuple(const Node& node);
    Operand lower_unary(const Node& node);
    Operand lower_arithmetic(const Node& node);
    /// Lowers an operand of arithmetic. A literal that is not held by a local is its own exact value.
    Operand lower_arithmetic_operand(const Node& node);
    /// Like `apply_operator`, and sets the result's `exact` value if all operands have one.
    Operand apply_exact_operator(Operator op, Location at, std::vector<Operand> operands);
    Operand apply_operator(Operator op, Location at, std::vector<Operand> operands);
    const Function* find_user_operator(Operator op);
    Operand lower_comparison(const Node& node);
    Operand lower_logical(const Node& node);
    Operand lower_conditional(const Node& node);
    Operand truth_of(const Operand& operand);
    ir::Value scalar(const Operand& operand) { return convert_.term(operand).value(); }

    // access.cpp
    Operand lower_attribute(const Node& node);
    Operand member_of(const Operand& whole, const Node& node);
    Operand lower_subscript(const Node& node);
    Operand subscript_of(const Operand& whole, const Node& node);
    Operand lower_array_subscript(const ir::TypedValue& array, llvm::ArrayRef<const Node*> indices, const Node& node);
    LValue project_component(LValue whole, llvm::ArrayRef<const Node*> indices, const Node& node);
    std::vector<size_t> constant_slice(const Node& slice, int extent, bool may_be_empty = false);
    ir::Value checked_index(const Node& index, int extent, const Node& node);
    LValue tuple_item(const LValue& whole, const Operand& index, const Node& node);
    Operand adjoint_of(const Node& node);
    ir::Value index_value(const Operand& index);

    // tiles.cpp
    Operand lower_tile_subscript(const ir::TypedValue& tile, const Node& node);
    void store_in_tile(const Operand& target, const Operand& value);
    /// Does `target OP= value` if that is a tile, a view of one or an element that can be updated atomically.
    bool update_tile(const Operand& target, const Node& statement, const Operand& value);
    /// The value for a variable that holds a tile: a copy, if it is only laid out otherwise.
    Operand fitted_tile(const ir::Type& held, const Operand& value);

    // calls.cpp
    /// `names` is the number of names that receive the result, which `wp.tid()` goes by.
    Operand lower_call(const Node& node, size_t names = 1);
    Object resolve_callee(const Node& node);
    Operand type_or_value(const Node& node);
    Arguments lower_arguments(const Node& call);
    Operand::Tuple unpack_argument(const Node& node);
    /// The calls that the front end answers itself.
    std::optional<Operand> lower_special_form(std::string_view name, const Node& node, size_t names);
    Operand call_object(const Object& callee, Location at, const Arguments& given);
    Operand call_builtin(const builtins::Builtin& builtin, Location at, const Arguments& given);
    /// Calls the overload that the host has added to the builtin `name`, if one accepts `given`.
    std::optional<Operand> call_added_overload(std::string_view name, Location at, const Arguments& given);
    /// Returns the item that the subscript `node` selects, or a copy of `whole` in which that item is `*assigned`.
    Operand subscript_struct(const Operand& whole, const Node& node, const Operand* assigned = nullptr);
    /// A constructor also gets the exact values of integer expressions.
    std::vector<builtins::Argument> builtin_arguments(const Arguments& given, bool is_constructor = false);
    builtins::Callable callable(const Object& function, Location at);

    // gradient_calls.cpp
    Operand call_gradient(const Object& function, Location at, const Arguments& given);

    // function_calls.cpp
    Operand call_function(const Function& function, Location at, const Arguments& given);
    ir::Value reference_to(const CallArgument& argument);
    Operand lower_address_of(const Node& call);
    Operand call_match(const OverloadMatch& match, Location at);

    InstantiationContext& instantiation_;
    InterpreterContext& session_;
    const Function& source_;
    bool backward_;
    std::shared_ptr<ir::Function> function_;
    ir::Builder b_;
    Converter convert_;
    OverloadResolver overloads_{instantiation_, convert_};

    llvm::StringMap<Local> locals_;
    LocalArrays local_arrays_;
    Decisions& decisions_;
    /// Whether `decisions_` has changed, so that this pass will be thrown away.
    bool is_provisional_ = false;
    /// The `Alloca` ops, which go at the start of the function.
    std::vector<ir::Op*> allocations_;
    AssignmentAnalysis assignments_;
    /// The innermost run-time loop, how many there are, and the copies that unrolling makes of the present code.
    Loop* loop_ = nullptr;
    int loop_depth_ = 0;
    uint64_t copies_ = 1;

    /// What the annotation allows, and the type once it or a `return` has determined it.
    Pattern result_pattern_;
    std::optional<ir::Type> result_;
    Location result_origin_;
    /// The local arrays in the result, once a `return` has been lowered.
    std::optional<LocalArrays::Layout> result_arrays_;
    /// In a custom gradient, `wp.adjoint[name]` for each of the function's own parameters.
    std::optional<std::vector<std::pair<std::string_view, Local>>> adjoints_;
    std::array<std::optional<const Function*>, static_cast<size_t>(Operator::Not) + 1> user_operators_;

    std::vector<Diagnostic> errors_;
    bool is_aborted_ = false;
    size_t counted_ops_ = 0;
};

}  // namespace weft::frontend
