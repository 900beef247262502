#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/core/op_info.h"
#include "ir/core/type.h"
#include "ir/diagnostics/source.h"

namespace weft::ir {

/// A scalar SSA value: a handle into one function. The default is no value.
struct Value {
    uint32_t id = 0;

    explicit operator bool() const { return id != 0; }
    bool operator==(const Value&) const = default;
};

using Values = llvm::SmallVector<Value, 4>;
using ValueList = llvm::ArrayRef<Value>;

namespace autodiff {
class Singularity;
}

struct Op;
class Function;
using FunctionRef = std::shared_ptr<const Function>;

/// Ops in order. They see the region's parameters, and the values defined before the op that owns it.
struct Region {
    Values params;
    std::vector<Op*> ops;
    Values yields;
};

/// `Opcode` documents what each kind of op keeps in these members.
struct Op {
    Opcode code = Opcode::Add;
    AtomicOp atomic = AtomicOp::Add;
    AtomicMode mode = AtomicMode::Hardware;
    OpFlag flags = OpFlag::None;
    uint32_t immediate = 0;
    Location location;
    Values operands;
    Values results;
    llvm::SmallVector<uint32_t, 0> offsets;
    std::vector<Region> regions;
    std::string text;
    FunctionRef callee;

    Value result() const { return results.front(); }
    bool has(OpFlag flag) const { return (flags & flag) != OpFlag::None; }
};

/// A name and type as the source declares them.
struct Parameter {
    std::string name;
    Type type;
};

/// What a function is, apart from its body. Passes carry this over unchanged.
struct FunctionInfo {
    std::string name;
    Location location;
    /// The body's parameters are the scalars of these, in order. Empty for functions that no source declares.
    std::vector<Parameter> parameters;
    Type result;
    /// A custom gradient, which replaces the derived one. It accepts the parameters and then an adjoint for each
    /// result, and returns an adjoint for each parameter. Adjoints of non-float values are zeros and are ignored.
    FunctionRef adjoint;
    /// A function of the same signature that the backward pass calls to recompute this one.
    FunctionRef replay;
    /// The CUDA C++ body of a `@wp.func_native`, whose IR body only yields zeros.
    std::optional<std::string> native;
    /// Whether `adjoint` is a builtin's rule: it is linear in the seeds, and takes the results after the parameters.
    bool adjoint_takes_results = false;
    /// For a factorization whose factors have no derivative at some arguments, how to differentiate their products.
    std::shared_ptr<const autodiff::Singularity> singularity;
};

/// The memory that a call of a function may read or write, other than the function's own stack and constant data.
struct CallEffects {
    /// For each of the body's parameters, the accesses through that pointer.
    llvm::SmallVector<Effect> parameters;
    /// The accesses through pointers from the object table, and through any other pointers.
    Effect object_data = Effect::None, unknown = Effect::None;
};

/// A body with the values and ops that it is made of. Built by `Builder`; passes rebuild it through `Rewriter`.
class Function {
public:
    explicit Function(FunctionInfo about = {});
    Function(Function&&) noexcept = default;
    Function& operator=(Function&&) noexcept = default;

    FunctionInfo info;
    /// Its yields are the results.
    Region body;
    /// The variables of the pre-SSA form: the name of each, and its type.
    std::vector<std::pair<std::string, Scalar>> variables;

    Scalar type(Value value) const { return values_[value.id].type; }
    llvm::SmallVector<Scalar, 4> types(ValueList values) const;
    /// The op that defines `value`; null for constants and parameters.
    const Op* definition(Value value) const { return values_[value.id].definition; }
    /// The op that defines `value` if its opcode is `code`, and otherwise null.
    const Op* defined_by(Value value, Opcode code) const {
        const Op* op = definition(value);
        return op && op->code == code ? op : nullptr;
    }
    std::optional<Constant> constant(Value value) const {
        const ValueInfo& about = values_[value.id];
        return about.is_constant ? std::optional(Constant{about.type, about.bits}) : std::nullopt;
    }
    /// The source variable that held `value`, or an empty string. Used only in listings.
    std::string_view name(Value value) const { return names_[values_[value.id].name]; }
    /// One more than the largest id, to size tables by.
    size_t value_count() const { return values_.size(); }
    size_t op_count() const { return ops_.size(); }
    /// The result of the first call's `compute`. Thread-safe. Only for a function that is no longer modified.
    const CallEffects& get_cached_effects(llvm::function_ref<CallEffects()> compute) const;

    /// Constants belong to no region, and equal ones are one value.
    Value intern(Constant constant);
    Value add_value(Scalar type, const Op* definition = nullptr);
    /// Stores `op` and creates its results. The caller appends it to a region.
    Op* add_op(Op op, llvm::ArrayRef<Scalar> result_types);
    /// Keeps the first name that a value gets.
    void suggest_name(Value value, std::string_view name);

private:
    struct ValueInfo {
        Scalar type = Scalar::Bool;
        bool is_constant = false;
        uint32_t name = 0;
        uint64_t bits = 0;
        const Op* definition = nullptr;
    };
    struct ConstantHash {
        size_t operator()(const Constant& c) const { return c.bits * 31 + static_cast<size_t>(c.type); }
    };

    struct EffectCache {
        std::once_flag is_computed;
        CallEffects effects;
    };

    std::unique_ptr<EffectCache> effect_cache_ = std::make_unique<EffectCache>();
    std::vector<ValueInfo> values_;
    std::deque<Op> ops_;
    std::deque<std::string> names_;
    std::unordered_map<Constant, Value, ConstantHash> constants_;
};

/// Visits every op in and below a region in program order, an op before those in its regions.
void walk(const Region& region, llvm::function_ref<void(const Op&)> visit);
/// Visits ops in the order of `walk`, for a pass that modifies them in place.
void walk_mutable(Region& region, llvm::function_ref<void(Op&)> visit);
/// Whether the predicate holds for an op in or below a region, or in a function called from there.
bool any_op(const Region& region, llvm::function_ref<bool(const Op&)> predicate);
/// The call graph of `root` in postorder: each function once, after its callees. The last is `root`.
std::vector<const Function*> get_call_graph_postorder(const Function& root);
/// How often each value is an operand or is yielded, by id.
std::vector<uint32_t> count_uses(const Function& fn);
/// The number of ops in and below a region.
size_t count_ops(const Region& region);
/// The total size of the `Alloca`s of `root` and of its callees.
uint64_t count_alloca_bytes(const Function& root);
/// The effects of `op` itself: those of its opcode, without the fault of an unchecked index.
inline Effect get_effects(const Op& op) { return op.has(OpFlag::Unchecked) ? Effect::None : get_info(op.code).effects; }
/// Whether a `Loop` has a limit.
bool is_counted(const Function& fn, const Op& loop);

}  // namespace weft::ir
