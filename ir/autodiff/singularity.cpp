#include "ir/autodiff/singularity.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/autodiff/forward/linear_sum.h"
#include "ir/autodiff/forward/tangent_writer.h"
#include "ir/autodiff/partials.h"
#include "ir/core/tile_ops.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

/// The forward slice of a factorization's call within its region: the ops without effects that combine the factors.
/// Its *exits* are the values that leave it with an incomplete derivative.
class FactorSlice {
public:
    FactorSlice(const Function& fn, const Region& region, const Op& factorization)
        : call(factorization), singularity(*call.callee->info.singularity), fn_(fn), masks_(fn.value_count()) {
        for (const auto [factor, mask] : llvm::zip_equal(call.results, singularity.factor_masks))
            masks_[factor.id] = mask;
        const llvm::ArrayRef<const Op*> later(llvm::find(region.ops, &call).base(), region.ops.end().base());
        std::vector<std::pair<Value, size_t>> uses;
        const auto add_uses = [&](ValueList values, size_t position) {
            for (const Value value : values) {
                if (masks_[value.id]) uses.emplace_back(value, position);
            }
        };
        for (const auto [position, op] : llvm::drop_begin(llvm::enumerate(later))) {
            const Values used = tiles::get_captured_values(fn, *op);
            const bool is_pure = is_reevaluable(*op);
            if (is_pure && llvm::none_of(fn.types(op->results), is_float)) continue;
            is_pure&& continues_slice(*op, used) ? add_op(*op) : add_uses(used, position);
        }
        add_uses(region.yields, later.size());
        group_exits(later, uses);
        find_stores(region);
    }

    const Op& call;
    const Singularity& singularity;
    std::vector<const Op*> ops;
    /// The exits to correct after each op, which is the last before one of them is used.
    llvm::DenseMap<const Op*, Values> exits_after;
    /// The stores of basis vectors to arrays, if the kernel stores all the factors that a product of them needs.
    llvm::DenseSet<const Op*> stores;

    /// The bits of `value` if it is a factor, possibly converted or negated, and otherwise zero.
    uint8_t get_factor_mask(Value value) const {
        const Op* op = fn_.definition(value);
        if (op && (op->code == Convert || op->code == Neg) && is_float(fn_.type(value)))
            return get_factor_mask(op->operands[0]);
        return op == &call ? masks_[value.id] : 0;
    }

    /// Whether an exit depends on no basis vector. It is an exit because the vectors leave the slice as they are, and
    /// unknown code may then combine them with it.
    bool is_ambiguous(Value exit) const { return !(masks_[exit.id] & singularity.basis_mask); }

private:
    bool is_reevaluable(const Op& op) const {
        if (op.code == Call) return !op.callee->info.native && !llvm::is_contained(fn_.types(op.operands), Scalar::Ptr);
        if (op.code != If && op.code != Loop) return is_arithmetic(op.code);
        return llvm::all_of(op.regions, [&](const Region& region) {
            return llvm::all_of(region.ops, [&](const Op* inner) { return is_reevaluable(*inner); });
        });
    }

    bool has_basis(Value value) const { return masks_[value.id] & singularity.basis_mask; }
    bool is_complete(Value value) const {
        return (masks_[value.id] & singularity.complete_mask) == singularity.complete_mask;
    }

    bool continues_slice(const Op& op, ValueList used) const {
        const auto basis_count = llvm::count_if(used, [&](Value value) { return has_basis(value); });
        if (basis_count == 0) return llvm::any_of(used, [&](Value value) { return masks_[value.id] != 0; });
        // A term of a sum may depend on every factor before the sum is finished.
        if (basis_count > 1 && (op.code == Add || op.code == Sub || op.code == Fma)) return true;
        return llvm::any_of(used, [&](Value value) { return has_basis(value) && !is_complete(value); });
    }

    void add_op(const Op& op) {
        ops.push_back(&op);
        while (propagate_masks(op)) {
        }
    }

    /// Returns whether a mask changed.
    bool propagate_masks(const Op& op) {
        bool changed = false;
        const auto flow = [&](Value from, Value to) {
            if (is_float(fn_.type(to)))
                changed |= std::exchange(masks_[to.id], masks_[to.id] | masks_[from.id]) != masks_[to.id];
        };
        for (const Region& region : op.regions) {
            for (const Op* inner : region.ops) changed |= propagate_masks(*inner);
        }
        for (const auto [n, result] : llvm::enumerate(op.results)) {
            if (op.code == If) {
                for (const Region& arm : op.regions) flow(arm.yields[n], result);
            } else if (op.code == Loop) {
                const Value carried = op.regions[0].params[n + 1];
                flow(op.operands[n + 1], carried), flow(op.regions[0].yields[n + 1], carried), flow(carried, result);
            } else {
                for (const Value operand : op.operands) flow(operand, result);
            }
        }
        return changed;
    }

    void find_stores(const Region& region) {
        uint8_t stored_mask = 0;
        walk(region, [&](const Op& op) {
            if (op.code != Store && op.code != Atomic) return;
            Value base = op.operands[0];
            while (const Op* step = fn_.defined_by(base, ElementPtr)) base = step->operands[0];
            if (fn_.defined_by(base, Alloca)) return;
            for (const Value operand : op.operands) {
                stored_mask |= get_factor_mask(operand);
                if (get_factor_mask(operand) & singularity.basis_mask) stores.insert(&op);
            }
        });
        if ((stored_mask & singularity.complete_mask) != singularity.complete_mask) stores.clear();
    }

    /// `uses` has the values that ops outside the slice use, with the ascending positions of those ops in `later`.
    void group_exits(llvm::ArrayRef<const Op*> later, std::vector<std::pair<Value, size_t>> uses) {
        const auto is_basis_vector = [&](Value value) {
            while (const Op* conversion = fn_.defined_by(value, Convert)) value = conversion->operands[0];
            return has_basis(value) && fn_.definition(value) == &call;
        };
        const bool vectors_escape = llvm::any_of(llvm::make_first_range(uses), is_basis_vector);
        llvm::DenseSet<uint32_t> seen;
        std::erase_if(uses, [&](const auto& use) {
            const bool is_exit =
                singularity.fault_message.empty() ? is_complete(use.first) : vectors_escape || has_basis(use.first);
            return !is_exit || !seen.insert(use.first.id).second;
        });
        llvm::DenseMap<const Op*, size_t> positions;
        for (const auto [position, op] : llvm::enumerate(later)) positions[op] = position;
        while (!uses.empty()) {
            const size_t first_use = uses.front().second;
            std::erase_if(uses, [&](const auto& use) {
                const bool is_defined = positions.lookup(fn_.definition(use.first)) < first_use;
                if (is_defined) exits_after[later[first_use - 1]].push_back(use.first);
                return is_defined;
            });
        }
    }

    const Function& fn_;
    std::vector<uint8_t> masks_;
};

/// Outlines the ops of a slice that compute some exits, as a function of the factors and then of `inputs`.
class SliceOutliner : Rewriter {
public:
    using Rewriter::Rewriter;

    Values run(const FactorSlice& slice, ValueList exits, Values& inputs) {
        llvm::DenseSet<uint32_t> needed(llvm::from_range, llvm::map_range(exits, [](Value exit) { return exit.id; }));
        std::vector<const Op*> ops;
        for (const Op* op : llvm::reverse(slice.ops)) {
            if (llvm::none_of(op->results, [&](Value result) { return needed.contains(result.id); })) continue;
            ops.push_back(op);
            for (const Value used : tiles::get_captured_values(source, *op)) {
                if (needed.insert(used.id).second) inputs.push_back(used);
            }
        }
        llvm::erase_if(inputs, [&](Value value) {
            return source.definition(value) == &slice.call || llvm::is_contained(ops, source.definition(value));
        });
        for (const Value value : llvm::concat<const Value>(slice.call.results, std::as_const(inputs)))
            bind(value, b.parameter(source.type(value)));
        for (const Op* op : llvm::reverse(ops)) copy(*op);
        return map(exits);
    }
};

/// Emits the adjoint of a correction, from the arguments of the factorization and the parameters of `outlined`.
class CorrectionAdjoint {
public:
    CorrectionAdjoint(Builder& into, const Singularity& singularity, const Function& outlined, ValueList params,
                      llvm::ArrayRef<bool> is_ambiguous)
        : b(into),
          singularity_(singularity),
          outlined_(outlined),
          arguments_(params.drop_back(outlined.body.params.size())),
          factors_(params.slice(arguments_.size(), singularity.factor_masks.size())),
          inputs_(params.drop_front(arguments_.size() + factors_.size())),
          is_ambiguous_(is_ambiguous),
          type_(b.type(factors_[0])) {}

    /// Returns the adjoints of the factorization's arguments.
    Values run(ValueList seeds) {
        const size_t row_size = seeds.size() + arguments_.size();
        Values zeros(row_size, b.zero(type_));
        Value is_singular = b.boolean(false);
        for (int direction = 0; direction < singularity_.direction_count; ++direction)
            is_singular = b.or_(is_singular, singularity_.is_omitted(b, arguments_, factors_, b.i32(direction)));
        const auto emit_rows = [&] {
            return emit_table(singularity_.direction_count, row_size, [&](Value direction) {
                return b.if_else(
                    singularity_.is_omitted(b, arguments_, factors_, direction), [&] { return emit_row(direction); },
                    [&] { return Values(zeros); });
            });
        };
        const Values table = b.if_else(is_singular, emit_rows,
                                       [&] { return Values(row_size * singularity_.direction_count, zeros[0]); });

        Values adjoints(arguments_.size());
        Value is_valid = b.boolean(true);
        for (ValueList rest = table; !rest.empty(); rest = rest.drop_front(row_size)) {
            Value amount;
            for (const auto [seed, derivative] : llvm::zip(seeds, rest)) {
                const Value exists = b.eq(derivative, derivative);
                is_valid = b.and_(is_valid, b.or_(exists, b.eq(seed, b.zero(b.type(seed)))));
                accumulate(b, amount, b.mul(b.convert(seed, type_), b.select(exists, derivative, zeros[0])));
            }
            for (auto [adjoint, partial] : llvm::zip(adjoints, rest.drop_front(seeds.size())))
                accumulate(b, adjoint, b.mul(amount, partial));
        }
        if (!singularity_.fault_message.empty()) b.check(is_valid, singularity_.fault_message);
        return adjoints;
    }

private:
    /// Concatenates `count` rows in a loop, so that the code of a row is emitted once.
    Values emit_table(int count, size_t row_size, llvm::function_ref<Values(Value)> emit) {
        return b.loop(b.i32(count), Values(count * row_size, b.zero(type_)), [&](Value index, ValueList rows) {
            Values yields{b.boolean(true)};
            llvm::append_range(yields, rows.drop_front(row_size));
            yields.append(emit(index));
            return yields;
        });
    }

    /// The derivative of each exit along `direction`, then the gradient of that coordinate.
    Values emit_row(Value direction) {
        const size_t exit_count = outlined_.body.yields.size();
        const Values table = emit_table(singularity_.sample_count, exit_count, [&](Value sample) {
            const Values point = singularity_.get_sample(b, factors_, direction, sample);
            Duals duals{Values(ValueList(point).take_front(factors_.size())),
                        {Values(ValueList(point).take_back(factors_.size()))}};
            llvm::append_range(duals.values, inputs_);
            duals.tangents[0].resize(duals.values.size());
            Values tangents = emit_with_tangents(b, outlined_, duals).tangents[0];
            for (Value& tangent : tangents) tangent = materialize(b, tangent, type_);
            return tangents;
        });
        std::vector<Values> samples;
        for (ValueList rest = table; !rest.empty(); rest = rest.drop_front(exit_count))
            samples.emplace_back(rest.take_front(exit_count));
        Values row = singularity_.combine_samples(b, factors_, direction, samples, is_ambiguous_);
        row.append(singularity_.get_coordinate_gradient(b, arguments_, factors_, direction));
        return row;
    }

    Builder& b;
    const Singularity& singularity_;
    const Function& outlined_;
    ValueList arguments_, factors_, inputs_;
    llvm::ArrayRef<bool> is_ambiguous_;
    Scalar type_;
};

class SingularityCorrector : public Rewriter {
public:
    SingularityCorrector(const Function& from, Builder& into, const FactorSlice& slice)
        : Rewriter(from, into), slice_(slice), slice_ops_(llvm::from_range, slice.ops) {}

private:
    struct Exit {
        Value old, uncorrected, corrected;
    };

    /// The slice itself keeps the uncorrected values, since the corrections of its later exits cover all of it.
    void rewrite(const Op& op) override {
        const bool is_in_slice = slice_ops_.contains(&op);
        if (is_in_slice) bind_exits(&Exit::uncorrected);
        slice_.stores.contains(&op) ? guard_store(op) : copy(op);
        if (is_in_slice) bind_exits(&Exit::corrected);
        if (const auto found = slice_.exits_after.find(&op); found != slice_.exits_after.end()) correct(found->second);
    }

    /// Passes the stored vectors through an identity function whose adjoint faults at a singular point. The gradient of
    /// a later product is not zero there even if all the factors' adjoints are.
    void guard_store(const Op& op) {
        const Op& call = slice_.call;
        Op store = remap_operands(op);
        Values arguments = map(call.operands);
        arguments.append(map(call.results));
        const size_t first_stored = arguments.size();
        llvm::SmallVector<Value*> stored;
        for (const auto [old, operand] : llvm::zip_equal(op.operands, store.operands)) {
            if (slice_.get_factor_mask(old) & slice_.singularity.basis_mask) stored.push_back(&operand);
        }
        llvm::append_range(arguments, llvm::make_pointee_range(stored));

        Function identity({call.callee->info.name + "_guard", call.location});
        Builder body(identity);
        for (const Value argument : arguments) body.parameter(b.type(argument));
        identity.body.yields = Values(ValueList(identity.body.params).drop_front(first_stored));
        identity.info.adjoint =
            std::make_shared<const Function>(rebuild(identity, [&](Builder& inner, ValueList params) {
                const ValueList inputs = params.take_front(call.operands.size());
                const ValueList factors = params.slice(inputs.size(), call.results.size());
                Value is_degenerate = inner.boolean(false);
                for (int direction = 0; direction < slice_.singularity.direction_count; ++direction) {
                    is_degenerate = inner.or_(
                        is_degenerate, slice_.singularity.is_degenerate(inner, inputs, factors, inner.i32(direction)));
                }
                inner.check(inner.not_(is_degenerate),
                            fmt::format("the results of {} have no derivative at this argument; multiply them together "
                                        "before storing them in arrays with gradients",
                                        call.callee->info.name));
                Values adjoints;
                for (const Value param : params.take_front(first_stored))
                    adjoints.push_back(inner.zero(inner.type(param)));
                for (const Value result : params.drop_front(first_stored)) inner.parameter(inner.type(result));
                for (const Value result : params.drop_front(first_stored))
                    adjoints.push_back(inner.parameter(inner.type(result)));
                return adjoints;
            }));
        identity.info.adjoint_takes_results = true;
        const Values guarded = b.call(std::make_shared<const Function>(std::move(identity)), arguments);
        for (const auto [operand, value] : llvm::zip_equal(stored, guarded)) *operand = value;
        bind(op.results, b.emit(std::move(store), source.types(op.results)));
    }

    void bind_exits(Value Exit::* version) {
        for (const Exit& exit : exits_) bind(exit.old, exit.*version);
    }

    void correct(ValueList exits) {
        const Op& call = slice_.call;
        const FunctionInfo info{call.callee->info.name + "_correction", call.location};
        Function outlined(info);
        Values operands = call.operands, inputs;
        Builder outliner(outlined);
        outliner.location = call.location;
        outlined.body.yields = SliceOutliner(source, outliner).run(slice_, exits, inputs);
        operands.append(call.results);
        operands.append(inputs);

        bind_exits(&Exit::uncorrected);
        const Values arguments = map(operands);
        bind_exits(&Exit::corrected);
        b.location = call.location;
        const Values zeros = b.call(build_correction(info, operands, exits, outlined), arguments);
        for (const auto [old, zero] : llvm::zip_equal(exits, zeros)) {
            exits_.push_back({old, map(old), b.add(map(old), zero)});
            bind(old, exits_.back().corrected);
        }
    }

    /// A function that returns -0.0 for each exit, with the omitted terms as its adjoint.
    FunctionRef build_correction(const FunctionInfo& info, ValueList operands, ValueList exits,
                                 const Function& outlined) const {
        Function correction(info);
        Builder body(correction);
        for (const Value operand : operands) body.parameter(source.type(operand));
        for (const Value exit : exits) correction.body.yields.push_back(body.number(source.type(exit), -0.0));
        Function adjoint = rebuild(correction, [&](Builder& inner, ValueList params) {
            Values seeds;
            llvm::SmallVector<bool> is_ambiguous;
            for (const Value exit : exits) inner.parameter(source.type(exit));
            for (const Value exit : exits) {
                seeds.push_back(inner.parameter(source.type(exit)));
                is_ambiguous.push_back(slice_.is_ambiguous(exit));
            }
            Values adjoints = CorrectionAdjoint(inner, slice_.singularity, outlined, params, is_ambiguous).run(seeds);
            for (const Value param : params.drop_front(adjoints.size()))
                adjoints.push_back(inner.zero(inner.type(param)));
            return adjoints;
        });
        remove_dead_code(adjoint);
        correction.info.adjoint = std::make_shared<const Function>(std::move(adjoint));
        correction.info.adjoint_takes_results = true;
        return std::make_shared<const Function>(std::move(correction));
    }

    const FactorSlice& slice_;
    llvm::DenseSet<const Op*> slice_ops_;
    std::vector<Exit> exits_;
};

void collect_factorizations(const Region& region, std::vector<std::pair<const Region*, const Op*>>& calls) {
    for (const Op* op : region.ops) {
        if (op->callee && op->callee->info.singularity) calls.emplace_back(&region, op);
        for (const Region& inner : op->regions) collect_factorizations(inner, calls);
    }
}

}  // namespace

Function correct_singularities(Function fn) {
    for (size_t index = 0;; ++index) {
        std::vector<std::pair<const Region*, const Op*>> calls;
        collect_factorizations(fn.body, calls);
        if (index >= calls.size()) return fn;
        const FactorSlice slice(fn, *calls[index].first, *calls[index].second);
        if (!slice.exits_after.empty() || !slice.stores.empty()) fn = rewrite_with<SingularityCorrector>(fn, slice);
    }
}

}  // namespace weft::ir::autodiff
