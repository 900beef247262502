#include "ir/autodiff/activity.h"

#include <fmt/core.h>

#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {

using enum Opcode;

namespace {

using Edge = std::pair<uint32_t, uint32_t>;

/// Marks every node that is reachable from a marked node.
void propagate(std::vector<Edge>& edges, std::vector<bool>& marked) {
    llvm::sort(edges);
    std::vector<uint32_t> pending;
    for (uint32_t node = 0; node < marked.size(); ++node) {
        if (marked[node]) pending.push_back(node);
    }
    while (!pending.empty()) {
        const uint32_t node = pending.back();
        pending.pop_back();
        for (auto edge = llvm::lower_bound(edges, Edge{node, 0}); edge != edges.end() && edge->first == node; ++edge) {
            if (!marked[edge->second]) pending.push_back(edge->second);
            marked[edge->second] = true;
        }
    }
}

}  // namespace

Activity::Activity(const Primal& primal, const AliasClasses& alias_classes, bool is_entry)
    : primal_(primal),
      alias_classes_(alias_classes),
      is_varied_(primal.fn.value_count()),
      is_useful_(primal.fn.value_count()) {
    const Function& fn = primal.fn;
    for (const Value param : fn.body.params) is_varied_[param.id] = !is_entry && is_float(fn.type(param));
    for (const Value result : fn.body.yields) is_useful_[result.id] = true;
    walk(fn.body, [&](const Op& op) { connect(op); });
    propagate(edges_, is_varied_);
    for (Edge& edge : edges_) std::swap(edge.first, edge.second);
    propagate(edges_, is_useful_);
    walk(fn.body, [&](const Op& op) { reject_lost_gradients(op); });
    mark_adjoints(fn.body);
}

void Activity::flow(Value from, Value to) {
    if (is_float(primal_.fn.type(from)) && is_float(primal_.fn.type(to))) edges_.emplace_back(from.id, to.id);
}

void Activity::connect(const Op& op) {
    const Values& out = op.results;
    if (op.code == Call) return connect_call(op);
    if (op.code == MatrixProduct) return connect_all(op.operands, out, false);
    if (op.code == CopySign) return flow(op.operands[0], op.result());
    if (is_arithmetic(op.code) && op.code != Bitcast && !is_rounding(op.code)) {
        for (const Value operand : op.operands) flow(operand, op.result());
    }
    for (size_t n = 0; (op.code == If || op.code == ForAll) && n < out.size(); ++n) {
        for (const Region& arm : op.regions) flow(arm.yields[n], out[n]);
    }
    for (size_t n = 0; op.code == Loop && n < out.size(); ++n) {
        const Value carried = op.regions[0].params[n + 1];
        flow(op.operands[n + 1], carried);
        flow(op.regions[0].yields[n + 1], carried);
        flow(carried, out[n]);
    }
    if (!is_access(op.code) || Primal::is_inactive(op)) return;
    if (alias_classes_.get_gradient_shadow(op)) {
        for (const Value result : out) is_varied_[result.id] = is_float(primal_.fn.type(result));
        for (const Value stored : ValueList(op.operands).take_back(op.code == Load ? 0 : op.offsets.size()))
            is_useful_[stored.id] = true;
    }
    // Other threads' operands are in an atomic's old value, even where the array has no gradients.
    for (size_t n = 0; op.code == Atomic && n < out.size(); ++n) flow(op.operands.end()[n - out.size()], out[n]);
}

void Activity::connect_call(const Op& op) {
    if (Primal::is_inactive(op)) return;
    if (is_rule_call(op) && !op.callee->info.adjoint && !op.callee->info.native) {
        for (size_t n = 0; n < op.results.size(); ++n) flow(get_inlined_results(op)[n], op.results[n]);
        return;
    }
    const Function* adjoint = op.callee->info.adjoint.get();
    Values inputs;
    for (const auto [index, argument] : llvm::enumerate(get_call_arguments(op))) {
        const bool is_ignored =
            adjoint && !adjoint->info.native &&
            adjoint->constant(adjoint->body.yields[index]) == Constant{primal_.fn.type(argument), 0};
        if (!is_ignored) inputs.push_back(argument);
    }
    connect_all(inputs, op.results, passes_gradients(op));
}

void Activity::connect_all(ValueList inputs, ValueList outputs, bool is_always_active) {
    const uint32_t node = is_varied_.size();
    is_varied_.push_back(is_always_active);
    is_useful_.push_back(is_always_active);
    for (const Value input : inputs) {
        if (is_float(primal_.fn.type(input))) edges_.emplace_back(input.id, node);
    }
    for (const Value output : outputs) {
        if (is_float(primal_.fn.type(output))) edges_.emplace_back(node, output.id);
    }
}

bool Activity::passes_gradients(const Op& op) const {
    return op.code == Call && !Primal::is_inactive(op) && (op.callee->info.adjoint || op.callee->info.native) &&
           llvm::any_of(get_call_arguments(op), [&](Value argument) {
               return primal_.fn.type(argument) == Scalar::Ptr && alias_classes_.get_class(argument).has_gradient;
           });
}

bool Activity::any_active(ValueList values) const {
    return llvm::any_of(values, [&](Value value) { return is_active(value); });
}

bool Activity::mark_adjoints(const Region& region) {
    bool any = false;
    for (const Op* op : region.ops) {
        bool has = any_active(op->results) || passes_gradients(*op) || op->code == MatMul;
        has |= (op->code == Store || op->code == Atomic) && alias_classes_.get_gradient_shadow(*op);
        for (const Region& inner : op->regions) has |= mark_adjoints(inner) || any_active(inner.params);
        if (has) with_adjoint_.insert(op);
        any |= has;
    }
    return any;
}

void Activity::reject_lost_gradients(const Op& op) const {
    const auto reject = [&](std::string message, std::string why, std::string help) {
        throw CompileError(Diagnostic{.location = op.location, .message = std::move(message)}
                               .note(std::move(why))
                               .help(std::move(help)));
    };
    if (op.code == Atomic && op.atomic == AtomicOp::CompareAndSwap &&
        (any_active(op.results) || alias_classes_.get_gradient_shadow(op))) {
        reject("cannot differentiate through atomic_cas", "which swaps succeed depends on the order of threads",
               "use atomic_add, atomic_min, atomic_max or atomic_exch, or give the function a @wp.func_grad");
    }
    if (op.code == Atomic && any_active(op.results)) {
        reject(fmt::format("cannot differentiate through the value that atomic_{} returns", name_of(op.atomic)),
               "that value depends on the order of threads",
               "use it only in comparisons and indices, or read the array in a later launch");
    }
    const auto is_useful = [&](Value value) { return is_useful_[value.id] && is_float(primal_.fn.type(value)); };
    if (op.code == Load && !Primal::is_inactive(op) && alias_classes_.get_class(op.operands[0]).is_unknown &&
        llvm::any_of(op.results, is_useful)) {
        reject("cannot differentiate through an array made from an address", "its gradients, if any, are not known",
               "pass the array as an argument");
    }
    if (op.code == Call && op.callee->info.native && !op.callee->info.adjoint &&
        (any_active(op.results) || passes_gradients(op))) {
        reject(fmt::format("cannot differentiate through '{}'", op.callee->info.name), "its body is native code",
               "give it a @wp.func_grad");
    }
}

}  // namespace weft::ir::autodiff
