// The builder's branches, loops and pre-SSA form.

#include "ir/core/builder.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {
namespace {

Region statements(Builder& b, Builder::Body body) {
    return b.region({}, [&](ValueList) {
        if (body) body();
        return Values{};
    });
}

Op with_regions(Opcode code, Values operands, Region first, Region second) {
    Op op{.code = code, .operands = std::move(operands)};
    op.regions.push_back(std::move(first));
    op.regions.push_back(std::move(second));
    return op;
}

}  // namespace

Values Builder::emit_if(Op op) {
    const Value condition = op.operands[0];
    Region &yes = op.regions[0], &no = op.regions[1];
    if (!condition || type(condition) != Scalar::Bool || fn_.types(yes.yields) != fn_.types(no.yields)) {
        throw InternalError("'if' needs a bool, and arms that yield the same types");
    }
    if (const std::optional<Constant> literal = fn_.constant(condition)) {
        const Region& taken = literal->bits ? yes : no;
        adopt(taken.ops);
        return taken.yields;
    }

    // Only what an arm computes needs a result; a choice between earlier values is a select.
    const auto is_earlier = [&](const Region& arm, Value value) { return arm.ops.empty() || !fn_.definition(value); };
    Values merged(yes.yields.size());
    size_t kept = 0;
    for (size_t n = 0; n < merged.size(); ++n) {
        const Value a = yes.yields[n], b = no.yields[n];
        if (a == b || (is_earlier(yes, a) && is_earlier(no, b))) {
            merged[n] = select(condition, a, b);
        } else {
            yes.yields[kept] = a;
            no.yields[kept++] = b;
        }
    }
    if (yes.ops.empty() && no.ops.empty()) return merged;
    yes.yields.truncate(kept);
    no.yields.truncate(kept);
    const auto types = fn_.types(yes.yields);
    const Values results = append(std::move(op), types);
    const Value* next = results.begin();
    for (Value& value : merged) {
        if (!value) value = *next++;
    }
    return merged;
}

Values Builder::if_else(Value condition, Arm then_arm, Arm else_arm) {
    Region yes = region({}, [&](ValueList) { return then_arm(); });
    Region no = region({}, [&](ValueList) { return else_arm(); });
    return emit_if(with_regions(Opcode::If, {condition}, std::move(yes), std::move(no)));
}

void Builder::if_then(Value condition, Body then_arm, Body else_arm) {
    Region yes = statements(*this, then_arm);
    emit_if(with_regions(Opcode::If, {condition}, std::move(yes), statements(*this, else_arm)));
}

Values Builder::loop(Value count, ValueList initial, llvm::function_ref<Values(Value, ValueList)> body) {
    Op op{.code = Opcode::Loop, .operands = {count}};
    llvm::append_range(op.operands, initial);
    auto types = fn_.types(op.operands);
    types[0] = Scalar::I32;
    op.regions.push_back(region(types, [&](ValueList params) { return body(params[0], params.drop_front()); }));
    types[0] = Scalar::Bool;
    if (fn_.types(op.regions[0].yields) != types || (type(count) != Scalar::I32 && count != boolean(true))) {
        throw InternalError("a loop needs a count, and must yield a bool and the next carried values");
    }
    return emit(std::move(op), llvm::ArrayRef(types).drop_front());
}

Variable Builder::variable(Scalar type, std::string name) {
    fn_.variables.emplace_back(std::move(name), type);
    return {static_cast<uint32_t>(fn_.variables.size() - 1)};
}

Value Builder::get(Variable variable) {
    return append({.code = Opcode::Get, .immediate = variable.index}, fn_.variables.at(variable.index).second)[0];
}

void Builder::set(Variable variable, Value value) {
    const auto& [name, declared] = fn_.variables.at(variable.index);
    if (!value || type(value) != declared) throw InternalError("variable '" + name + "' is set to another type");
    append({.code = Opcode::Set, .immediate = variable.index, .operands = {value}}, {});
}

Value Builder::range_length(Value start, Value stop, Value step) {
    if (step == i32(1)) return sub(max(start, stop), start);
    const Value rising = gt(step, i32(0));
    const Value low = select(rising, start, stop), high = select(rising, stop, start);
    // Unsigned, because the distance may pass the largest i32.
    const Value gaps = div(convert(sub(sub(high, low), i32(1)), Scalar::U32), convert(abs(step), Scalar::U32));
    return select(and_(lt(low, high), ne(step, i32(0))), add(convert(gaps, Scalar::I32), i32(1)), i32(0));
}

void Builder::for_range(Value start, Value stop, Value step, llvm::function_ref<void(Value)> body, bool reversed) {
    const Value count = range_length(start, stop, step);
    loop(count, {}, [&](Value iteration, ValueList) {
        body(add(start, mul(reversed ? sub(sub(count, i32(1)), iteration) : iteration, step)));
        return Values{boolean(true)};
    });
}

void Builder::while_loop(llvm::function_ref<Value()> condition, Body body) {
    Region test = region({}, [&](ValueList) { return Values{condition()}; });
    append(with_regions(Opcode::While, {}, std::move(test), statements(*this, body)), {});
}

void Builder::break_loop() { append({.code = Opcode::Break}, {}); }
void Builder::continue_loop() { append({.code = Opcode::Continue}, {}); }
void Builder::return_values(ValueList values) { append({.code = Opcode::Return, .operands = Values(values)}, {}); }

}  // namespace weft::ir
