#include "ir/core/rewriter.h"

#include <llvm/ADT/DenseMap.h>

#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {

Rewriter::Rewriter(const Function& from, Builder& into) : source(from), b(into), mapped_(from.value_count()) {}

Value Rewriter::map(Value old) {
    Value& mapped = mapped_[old.id];
    if (mapped) return mapped;
    const std::optional<Constant> constant = source.constant(old);
    if (!constant) throw InternalError("a pass used a value of '" + source.info.name + "' before rewriting it");
    return mapped = b.constant(*constant);
}

Values Rewriter::map(ValueList old) {
    Values result;
    for (const Value value : old) result.push_back(map(value));
    return result;
}

void Rewriter::bind(Value old, Value replacement) {
    mapped_[old.id] = replacement;
    b.function().suggest_name(replacement, source.name(old));
}

void Rewriter::bind(ValueList old, ValueList replacements) {
    if (old.size() != replacements.size()) throw InternalError("a pass changed the number of an op's results");
    for (size_t n = 0; n < old.size(); ++n) bind(old[n], replacements[n]);
}

Values Rewriter::inline_region(const Region& region, ValueList arguments) {
    bind(region.params, arguments);
    for (const Op* op : region.ops) {
        if (op->location) b.location = op->location;
        rewrite(*op);
    }
    return map(region.yields);
}

Op Rewriter::remap_operands(const Op& op) {
    return {.code = op.code,
            .atomic = op.atomic,
            .mode = op.mode,
            .flags = op.flags,
            .immediate = op.immediate,
            .location = op.location,
            .operands = map(op.operands),
            .offsets = op.offsets,
            .text = op.text,
            .callee = op.callee};
}

void Rewriter::copy(const Op& op) {
    if (op.code == Opcode::Loop) return copy_loop(op);
    if (op.code == Opcode::If) {
        if (const std::optional<Constant> literal = b.function().constant(map(op.operands[0]))) {
            return bind(op.results, inline_region(op.regions[literal->bits ? 0 : 1]));
        }
    }
    Op fresh = remap_operands(op);
    for (const Region& inner : op.regions) {
        fresh.regions.push_back(
            b.region(source.types(inner.params), [&](ValueList params) { return inline_region(inner, params); }));
    }
    bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
}

void Rewriter::copy_loop(const Op& op) {
    const Region& body = op.regions[0];
    Values state = map(op.operands);
    if (state[0] == b.i32(0)) return bind(op.results, ValueList(state).drop_front());

    llvm::SmallVector<size_t> changing;
    Values initial;
    for (size_t n = 1; n < state.size(); ++n) {
        if (body.yields[n] == body.params[n] || body.yields[n] == op.operands[n]) continue;
        changing.push_back(n);
        initial.push_back(state[n]);
    }
    const auto update = [&](ValueList values) {
        for (size_t n = 0; n < changing.size(); ++n) state[changing[n]] = values[n];
    };
    update(b.loop(state[0], initial, [&](Value iteration, ValueList carried) {
        state[0] = iteration;
        update(carried);
        const Values yields = inline_region(body, state);
        Values kept{yields[0]};
        for (const size_t n : changing) kept.push_back(yields[n]);
        return kept;
    }));
    bind(op.results, ValueList(state).drop_front());
}

Function rebuild(const Function& source, llvm::function_ref<Values(Builder&, ValueList)> build) {
    Function result(source.info);
    Builder b(result);
    b.location = source.info.location;
    Values params;
    for (const Value param : source.body.params) params.push_back(b.parameter(source.type(param), source.name(param)));
    result.body.yields = build(b, params);
    return result;
}

FunctionRef transform_all(const FunctionRef& root, llvm::function_ref<Function(const Function&)> pass) {
    llvm::DenseMap<const Function*, FunctionRef> done;
    for (const Function* fn : get_call_graph_postorder(*root)) {
        Function result = pass(*fn);
        walk_mutable(result.body, [&](Op& op) {
            if (const FunctionRef linked = done.lookup(op.callee.get())) op.callee = linked;
        });
        done[fn] = std::make_shared<const Function>(std::move(result));
    }
    return done[root.get()];
}

}  // namespace weft::ir
