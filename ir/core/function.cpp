#include "ir/core/function.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace weft::ir {
namespace {

bool any_op_recursive(const Region& region, llvm::function_ref<bool(const Op&)> predicate,
                      llvm::SmallPtrSetImpl<const Function*>& seen) {
    for (const Op* op : region.ops) {
        if (predicate(*op)) return true;
        for (const Region& inner : op->regions) {
            if (any_op_recursive(inner, predicate, seen)) return true;
        }
        if (op->callee && seen.insert(op->callee.get()).second && any_op_recursive(op->callee->body, predicate, seen))
            return true;
    }
    return false;
}

void collect_postorder(const Function& fn, llvm::SmallPtrSetImpl<const Function*>& seen,
                       std::vector<const Function*>& order) {
    walk(fn.body, [&](const Op& op) {
        if (op.callee && seen.insert(op.callee.get()).second) collect_postorder(*op.callee, seen, order);
    });
    order.push_back(&fn);
}

}  // namespace

// Slot 0 of each table stands for "none".
Function::Function(FunctionInfo about) : info(std::move(about)), values_(1), names_(1) {}

llvm::SmallVector<Scalar, 4> Function::types(ValueList values) const {
    llvm::SmallVector<Scalar, 4> result;
    for (const Value value : values) result.push_back(type(value));
    return result;
}

const CallEffects& Function::get_cached_effects(llvm::function_ref<CallEffects()> compute) const {
    std::call_once(effect_cache_->is_computed, [&] { effect_cache_->effects = compute(); });
    return effect_cache_->effects;
}

Value Function::intern(Constant constant) {
    Value& value = constants_[constant];
    if (!value) {
        value = add_value(constant.type);
        values_.back().is_constant = true;
        values_.back().bits = constant.bits;
    }
    return value;
}

Value Function::add_value(Scalar type, const Op* definition) {
    values_.push_back({.type = type, .definition = definition});
    return {static_cast<uint32_t>(values_.size() - 1)};
}

Op* Function::add_op(Op op, llvm::ArrayRef<Scalar> result_types) {
    Op& added = ops_.emplace_back(std::move(op));
    added.results.clear();
    for (const Scalar result : result_types) added.results.push_back(add_value(result, &added));
    return &added;
}

void Function::suggest_name(Value value, std::string_view name) {
    ValueInfo& about = values_[value.id];
    if (name.empty() || about.name != 0 || about.is_constant) return;
    about.name = names_.size();
    names_.emplace_back(name);
}

void walk(const Region& region, llvm::function_ref<void(const Op&)> visit) {
    for (const Op* op : region.ops) {
        visit(*op);
        for (const Region& inner : op->regions) walk(inner, visit);
    }
}

void walk_mutable(Region& region, llvm::function_ref<void(Op&)> visit) {
    for (Op* op : region.ops) {
        visit(*op);
        for (Region& inner : op->regions) walk_mutable(inner, visit);
    }
}

bool any_op(const Region& region, llvm::function_ref<bool(const Op&)> predicate) {
    llvm::SmallPtrSet<const Function*, 4> seen;
    return any_op_recursive(region, predicate, seen);
}

std::vector<const Function*> get_call_graph_postorder(const Function& root) {
    llvm::SmallPtrSet<const Function*, 8> seen;
    std::vector<const Function*> order;
    collect_postorder(root, seen, order);
    return order;
}

std::vector<uint32_t> count_uses(const Function& fn) {
    std::vector<uint32_t> uses(fn.value_count());
    const auto count = [&](ValueList values) {
        for (const Value value : values) ++uses[value.id];
    };
    count(fn.body.yields);
    walk(fn.body, [&](const Op& op) {
        count(op.operands);
        for (const Region& inner : op.regions) count(inner.yields);
    });
    return uses;
}

size_t count_ops(const Region& region) {
    size_t count = 0;
    walk(region, [&](const Op&) { ++count; });
    return count;
}

uint64_t count_alloca_bytes(const Function& root) {
    uint64_t bytes = 0;
    for (const Function* fn : get_call_graph_postorder(root)) {
        walk(fn->body, [&](const Op& op) { bytes += op.code == Opcode::Alloca ? op.immediate : 0; });
    }
    return bytes;
}

bool is_counted(const Function& fn, const Op& loop) { return fn.type(loop.operands[0]) != Scalar::Bool; }

}  // namespace weft::ir
