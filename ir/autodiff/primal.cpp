#include "ir/autodiff/primal.h"

#include <fmt/core.h>

#include "ir/autodiff/inline_for_autodiff.h"
#include "ir/autodiff/workspace.h"
#include "ir/core/rewriter.h"
#include "ir/diagnostics/diagnostic.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

bool can_end_early(const Function& fn, const Op& loop) {
    return !is_counted(fn, loop) || fn.constant(loop.regions[0].yields[0]) != Constant{Scalar::Bool, 1};
}

bool holds_tile(const Type& type) {
    return type.is(Type::Kind::Tile) ||
           llvm::any_of(type.fields(), [](const Field& field) { return holds_tile(field.type); });
}

/// Forward mode calls a custom gradient with a seed for each scalar result, which tiles do not have.
void reject_tile_signature(const Op& call) {
    const FunctionInfo& callee = call.callee->info;
    const bool takes_tile =
        llvm::any_of(callee.parameters, [](const Parameter& each) { return holds_tile(each.type); });
    if (!takes_tile && !holds_tile(callee.result)) return;
    throw CompileError(Diagnostic{.location = call.location,
                                  .message = fmt::format("'{}' has no forward-mode derivative", callee.name)}
                           .note(fmt::format("it has a @wp.func_grad, and {} a tile", takes_tile ? "takes" : "returns"),
                                 callee.location)
                           .help("apply a function of one element with wp.tile_map, or remove the @wp.func_grad"));
}

/// What the rewriters of a function and of those inlined into it share.
struct Shared {
    Shared(Primal& primal, Mode of) : mode(of), shadows(primal.shadows) {}

    Mode mode;

    llvm::DenseMap<uint32_t, Shadow>& shadows;
    /// For an array's stride, the equal one of its gradients. Passes know an array only by its own strides.
    llvm::DenseMap<uint32_t, Value> strides;
    /// Shadows of locals, which go to the top of the function: a local may outlive the branch that made it.
    std::vector<Op*> locals;
    Value opaque_zero;
    bool has_fixed_loop = false;
};

class PrimalWriter : public Rewriter {
public:
    PrimalWriter(const Function& from, Builder& into, Shared& shared, bool is_inactive)
        : Rewriter(from, into), shared_(shared), is_inactive_(is_inactive) {}

private:
    void rewrite(const Op& op) override {
        if (op.code == If) return branch(op);
        if (op.code == Loop) return loop(op);
        if (op.code == ForAll) return copy(op);
        if (op.code == Call && has_rule(*op.callee)) {
            if (shared_.mode == Mode::Reverse) return rule_call(op);
            if (op.callee->info.adjoint) reject_tile_signature(op);
            if (!op.callee->info.adjoint && !op.callee->info.native) {
                PrimalWriter inliner(*op.callee, b, shared_, false);
                return bind(op.results, inliner.inline_region(op.callee->body, map(op.operands)));
            }
        }
        Op fresh = remap_operands(op);
        if ((is_access(op.code) || op.code == Call) && is_inactive_) fresh.flags = OpFlag::Inactive;
        if (op.code == Call || (is_library_math(op.code) && shared_.has_fixed_loop)) {
            for (Value& operand : fresh.operands) operand = make_opaque(operand);
        }
        bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
        for (size_t n = 0; n < op.results.size(); ++n) {
            const Value result = map(op.results[n]);
            if (is_pointer(result) && !shared_.shadows.contains(result.id)) note(result, derive_shadow(op, n));
        }
    }

    /// Later passes may unroll or inline one derived kernel and not the other, and then fold library math with the
    /// host's last bit in place of the device's.
    Value make_opaque(Value value) {
        const Scalar type = b.type(value);
        if (!shared_.opaque_zero || type == Scalar::Ptr) return value;
        if (is_float(type)) return b.add(value, b.convert(shared_.opaque_zero, type));
        return b.select(b.eq(shared_.opaque_zero, b.zero(Scalar::F32)), value, b.zero(type));
    }

    bool is_pointer(Value value) const { return b.type(value) == Scalar::Ptr; }
    Shadow no_shadow() { return {b.zero(Scalar::Ptr), b.boolean(false)}; }
    Shadow shadow(Value pointer) { return shared_.shadows.lookup_or(pointer.id, no_shadow()); }
    void note(Value pointer, Shadow of_it) { shared_.shadows.try_emplace(pointer.id, of_it); }

    /// A slice multiplies an array's stride by its step.
    Value shadow_stride(Value stride) {
        const Op* scaled = b.function().defined_by(stride, Mul);
        return scaled ? b.mul(shadow_stride(scaled->operands[0]), scaled->operands[1])
                      : shared_.strides.lookup_or(stride.id, stride);
    }

    Shadow derive_shadow(const Op& op, size_t result) {
        const Values in = map(op.operands);
        switch (op.code) {
            case ElementPtr: {
                const Shadow base = shadow(in[0]);
                if (base.is_present == b.boolean(false)) return base;
                return {b.element(base.address, in[1], shadow_stride(in[2])), base.is_present};
            }
            case Select: {
                const Shadow yes = shadow(in[1]), no = shadow(in[2]);
                return {b.select(in[0], yes.address, no.address), b.select(in[0], yes.is_present, no.is_present)};
            }
            case Load: {
                const ScalarField next{Scalar::Ptr, op.offsets[result] + static_cast<uint32_t>(sizeof(void*))};
                const Value address = b.load(in[0], {&next, 1})[0];
                return {address, b.ne(b.bitcast(address, Scalar::U64), b.zero(Scalar::U64))};
            }
            case Alloca:
                // Gradients start at zero even if the values are uninitialized.
                shared_.locals.push_back(b.function().add_op(
                    {.code = Alloca, .immediate = op.immediate, .location = op.location}, Scalar::Ptr));
                return {shared_.locals.back()->result(), b.boolean(true)};
            case Tile: {
                Op gradients = remap_operands(op);
                gradients.text = "the gradient of " + op.text;
                return {b.emit(std::move(gradients), Scalar::Ptr)[0], b.boolean(true)};
            }
            default: return no_shadow();
        }
    }

    /// The values, and then the shadows of those that are pointers.
    Values with_shadows(ValueList values) {
        Values all(values);
        for (const Value value : values) {
            if (is_pointer(value)) all.append({shadow(value).address, shadow(value).is_present});
        }
        return all;
    }

    /// The inverse of `with_shadows`: records the shadows of the first `count` values, and returns those values.
    ValueList note_shadows(ValueList all, size_t count) {
        const Value* next = all.begin() + count;
        for (const Value value : all.take_front(count)) {
            if (!is_pointer(value)) continue;
            note(value, {next[0], next[1]});
            next += 2;
        }
        return all.take_front(count);
    }

    void branch(const Op& op) {
        const Value condition = map(op.operands[0]);
        if (b.function().constant(condition)) return copy(op);
        const Values all = b.if_else(
            condition, [&] { return with_shadows(inline_region(op.regions[0])); },
            [&] { return with_shadows(inline_region(op.regions[1])); });
        bind(op.results, note_shadows(all, op.results.size()));
    }

    /// The constant that each iteration adds to a carried integer, if that is all that it does.
    Value step_of(const Region& body, size_t slot) {
        const Op* sum = source.defined_by(body.yields[slot], Add);
        const bool counts = sum && is_integer(source.type(sum->result())) && sum->operands[0] == body.params[slot] &&
                            source.constant(sum->operands[1]);
        return counts ? map(sum->operands[1]) : Value{};
    }

    void loop(const Op& op) {
        const Region& body = op.regions[0];
        const Values in = map(op.operands);
        const size_t count = op.results.size();
        Values initial = with_shadows(ValueList(in).drop_front());
        initial.push_back(b.i32(0));
        const Values all = b.loop(in[0], initial, [&](Value iteration, ValueList carried) {
            Values params{iteration};
            llvm::append_range(params, note_shadows(carried, count));
            for (size_t slot = 1; slot <= count; ++slot) {
                const Value step = step_of(body, slot);
                if (step) params[slot] = b.add(in[slot], b.mul(b.convert(iteration, b.type(step)), step));
            }
            Values yields = with_shadows(inline_region(body, params));
            yields.push_back(b.add(iteration, b.i32(1)));
            return yields;
        });
        bind(op.results, note_shadows(all, count));
    }

    void rule_call(const Op& op) {
        const Function& callee = *op.callee;
        Op call = remap_operands(op);
        Values results;
        if (callee.info.native) {
            Op native = call;
            native.flags = OpFlag::Inactive;
            results = b.emit(std::move(native), source.types(op.results));
        } else {
            results = PrimalWriter(callee, b, shared_, is_inactive_ || callee.info.adjoint)
                          .inline_region(callee.body, call.operands);
        }
        if (!is_inactive_) {
            llvm::append_range(call.operands, results);
            const bool is_replayed = get_replay_function(call) != nullptr;
            const Values given = b.emit(std::move(call), source.types(op.results));
            for (size_t n = 0; n < results.size(); ++n) {
                if (is_float(b.type(results[n])) || (is_replayed && !is_pointer(results[n]))) results[n] = given[n];
            }
        }
        bind(op.results, results);
    }

    Shared& shared_;
    bool is_inactive_;
};

void finish_primal(Primal& primal, const Shared& shared) {
    primal.fn.body.ops.insert_range(primal.fn.body.ops.begin(), shared.locals);
    if (shared.mode == Mode::Forward) remove_dead_code(primal.fn);
}

}  // namespace

std::optional<Shadow> Primal::get_shadow(const Op& access) const {
    const Shadow shadow = shadows.lookup(access.operands[0].id);
    if (is_inactive(access) || !shadow.address || fn.constant(shadow.is_present) == Constant{Scalar::Bool, 0})
        return std::nullopt;
    return shadow;
}

Value Primal::trip_count(const Op& loop) const {
    return can_end_early(fn, loop) ? loop.results.back() : loop.operands[0];
}

bool is_rule_call(const Op& op) { return op.code == Call && has_rule(*op.callee) && !Primal::is_inactive(op); }

const Function* get_replay_function(const Op& call) {
    const Function* replay = call.callee->info.replay.get();
    const auto has_effect = [](const Op& op) {
        return op.code == Store || op.code == Atomic || op.code == Print || (op.callee && op.callee->info.native);
    };
    return replay && !replay->info.native && !any_op(replay->body, has_effect) ? replay : nullptr;
}

Primal make_primal(const Function& entry, llvm::ArrayRef<size_t> gradients, Mode mode) {
    Primal primal;
    primal.fn = Function(entry.info);
    Builder b(primal.fn);
    b.location = entry.info.location;
    Values params;
    for (const Value param : entry.body.params) params.push_back(b.parameter(entry.type(param), entry.name(param)));

    Shared shared(primal, mode);
    const std::vector<ArrayArgument> arrays = get_array_arguments(entry);
    for (const size_t number : gradients) {
        const ArrayArgument& array = arrays[number];
        const int rank = array.type.rank();
        const TypedValue gradient = add_parameter(b, array.name + ".grad", Type::array(array.type.element(), rank));
        primal.shadows[params[array.first_scalar].id] = {gradient.scalars[0], b.boolean(true)};
        for (int part = 1 + rank; part <= 2 * rank; ++part)
            shared.strides[params[array.first_scalar + part].id] = gradient.scalars[part];
    }
    if (mode == Mode::Reverse)
        shared.opaque_zero = WorkspaceTerms(add_parameter(b, "tape", WorkspaceTerms::type()).scalars).opaque_zero;
    for (const Function* fn : get_call_graph_postorder(entry)) {
        walk(fn->body, [&](const Op& op) {
            shared.has_fixed_loop |= op.code == Loop && is_counted(*fn, op) && fn->constant(op.operands[0]);
        });
    }
    PrimalWriter(entry, b, shared, false).inline_region(entry.body, params);
    finish_primal(primal, shared);
    return primal;
}

Primal make_primal(const Function& fn, Mode mode) {
    Primal primal;
    Shared shared(primal, mode);
    primal.fn = rewrite_with<PrimalWriter>(fn, shared, false);
    finish_primal(primal, shared);
    return primal;
}

}  // namespace weft::ir::autodiff
