#include "ir/autodiff/reverse/reverse.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SaveAndRestore.h>

#include "ir/autodiff/reverse/adjoints.h"
#include "ir/autodiff/reverse/loop_stack.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir::autodiff {

using enum Opcode;

/// The adjoint of a region first recomputes or reads what it needs of the region, then applies the rules in reverse.
/// Without a plan it is a dry run, which makes up each value that a rule asks for and notes it in `used`.
class AdjointGenerator::Writer : SliceCloner {
public:
    Writer(AdjointGenerator& generator, const Analysis& of, Builder& into, const CheckpointPlan* plan)
        : SliceCloner(of, into), used(of.fn.value_count()), generator_(generator), plan_(plan) {
        if (plan && plan->frame(nullptr)) frames_.emplace(into, of, *plan, generator.request_);
    }

    /// Accepts a seed for each result, and returns an adjoint for each parameter.
    Values run(ValueList params, ValueList seeds) {
        bind(source.body.params, params);
        for (size_t n = 0; n < seeds.size(); ++n) adjoints_.add(source.body.yields[n], {seeds[n]});
        reverse(source.body);
        Values results;
        for (const Value param : source.body.params)
            results.push_back(b.convert(adjoints_.value(param), source.type(param)));
        return results;
    }

    std::vector<bool> used;

private:
    Value primal(Value old) {
        if (plan_ || source.constant(old)) return map(old);
        used[old.id] = true;
        return b.function().add_value(source.type(old));
    }

    void read_saved(ValueList values) {
        if (!frames_) return;
        for (const Values& run : frames_->find_saved_runs(values)) bind(run, frames_->read(run));
    }

    void write(const Op& op) override { plan_->is_saved(op) ? read_saved(op.results) : SliceCloner::write(op); }

    void recompute(const Region& region) {
        static const BackwardSlice no_regions;
        for (const Op* op : region.ops) {
            if (llvm::none_of(op->results, [&](Value result) { return plan_->is_needed(result); })) continue;
            const bool has_slice = !op->regions.empty() && !plan_->is_saved(*op);
            const llvm::SaveAndRestore within(slice, has_slice ? &plan_->recomputation(*op) : &no_regions);
            if (op->location) b.location = op->location;
            write(*op);
        }
    }

    void reverse(const Region& region) {
        if (plan_) recompute(region);
        for (const Op* op : llvm::reverse(region.ops)) {
            if (op->location) b.location = op->location;
            if (op->code == Alloca) reverse_local(adjoints_, *op);
            if (analysis.activity.has_adjoint(*op)) reverse(*op);
        }
    }

    void reverse(const Op& op) {
        if (op.code == If) return reverse_branch(op);
        if (op.code == Loop) return reverse_loop(op);
        if (is_access(op.code)) return reverse_access(adjoints_, op);
        const bool is_seeded = llvm::any_of(op.results, [&](Value result) { return adjoints_[result].value; });
        if (!is_seeded && !analysis.activity.passes_gradients(op)) return;
        if (op.code != Call) return reverse_arithmetic(adjoints_, op);
        if (!is_rule_call(op) || op.callee->info.adjoint)
            return reverse_call(adjoints_, op, generator_.get_gradient_function(*op.callee));
        propagate_adjoints(op.results, get_inlined_results(op));
    }

    void propagate_adjoints(ValueList results, ValueList sources) {
        for (size_t n = 0; n < results.size(); ++n) adjoints_.add(sources[n], adjoints_[results[n]]);
    }

    /// The active values from outside that the regions of an op use.
    Values captured_by(const Op& op) const {
        llvm::SmallSetVector<uint32_t, 8> ids;
        const auto note = [&](ValueList values) {
            for (const Value value : values) {
                if (analysis.activity.is_active(value) && !analysis.is_inside(value, op)) ids.insert(value.id);
            }
        };
        for (const Region& region : op.regions) {
            note(region.yields);
            walk(region, [&](const Op& inner) {
                if (!analysis.activity.has_adjoint(inner)) return;
                note(inner.operands);
                for (const Region& deeper : inner.regions) note(deeper.yields);
            });
        }
        Values values;
        for (const uint32_t id : ids) values.push_back({id});
        return values;
    }

    Values values_of(ValueList olds) {
        Values values;
        for (const Value old : olds) values.push_back(adjoints_.value(old));
        return values;
    }

    void reverse_branch(const Op& op) {
        const Values captured = captured_by(op);
        llvm::SmallVector<Adjoint> before, after(captured.size(), {{}, false});
        for (const Value value : captured) before.push_back(adjoints_[value]);
        const auto arm = [&](const Region& region) {
            propagate_adjoints(op.results, region.yields);
            reverse(region);
            const Values sums = values_of(captured);
            for (size_t n = 0; n < captured.size(); ++n) {
                const Adjoint sum = std::exchange(adjoints_[captured[n]], before[n]);
                after[n] = {sum ? sum.value : after[n].value, after[n].is_masked || sum.is_masked};
            }
            return sums;
        };
        const Values sums =
            b.if_else(primal(op.operands[0]), [&] { return arm(op.regions[0]); }, [&] { return arm(op.regions[1]); });
        for (size_t n = 0; n < captured.size(); ++n) {
            if (after[n]) adjoints_[captured[n]] = {sums[n], after[n].is_masked};
        }
    }

    void reverse_loop(const Op& op) {
        const Region& body = op.regions[0];
        llvm::SmallVector<size_t> active;
        for (size_t n = 0; n < op.results.size(); ++n) {
            if (adjoints_.is_active(body.params[n + 1])) active.push_back(n);
        }
        const auto carried = [&](ValueList values) {
            return select_values(values.take_back(op.results.size()), active);
        };
        // The adjoints of the results stand for those of the state after the iteration at hand.
        const Values results = carried(op.results), params = carried(body.params), yields = carried(body.yields);
        const BackwardSlice* advance = plan_ ? plan_->advance(op) : nullptr;
        Values summed = captured_by(op);
        const size_t captured_count = summed.size();
        if (!advance) llvm::append_range(summed, results);

        llvm::SmallVector<Adjoint> before;
        for (const Value value : summed) before.push_back(adjoints_[value]);
        const auto assign = [&](ValueList sums) {
            // Nothing is known of the state between iterations, any part of which may be unused.
            for (size_t n = 0; n < summed.size(); ++n)
                adjoints_[summed[n]] = {sums[n], n >= captured_count || before[n].is_masked};
        };
        const auto iterate = [&](ValueList sums) {
            assign(sums);
            propagate_adjoints(results, yields);
            reverse(body);
            Values next = values_of(ValueList(summed).take_front(captured_count));
            if (!advance) llvm::append_range(next, values_of(params));
            return next;
        };
        const Values initial = values_of(summed);
        assign(advance ? run_forward(op, *advance, initial, iterate) : run_backward(op, initial, iterate));
        propagate_adjoints(results, carried(op.operands));
    }

    using Iteration = llvm::function_ref<Values(ValueList)>;

    Values run_forward(const Op& op, const BackwardSlice& advance, ValueList sums, Iteration iterate) {
        const Region& body = op.regions[0];
        const llvm::SaveAndRestore within(slice, &advance);
        const auto positions = kept(ValueList(body.params).drop_front());
        const auto state = [&](ValueList values) { return select_values(values.drop_front(), positions); };
        Values initial(sums);
        llvm::append_range(initial, map(state(op.operands)));
        Values results = b.loop(map(op.operands[0]), initial, [&](Value iteration, ValueList carried) {
            bind(body.params[0], iteration);
            bind(state(body.params), carried.drop_front(sums.size()));
            Values yields = iterate(carried.take_front(sums.size()));
            write_ops(body);
            yields.insert(yields.begin(), map(body.yields[0]));
            llvm::append_range(yields, map(state(body.yields)));
            return yields;
        });
        results.truncate(sums.size());
        return results;
    }

    Values run_backward(const Op& op, ValueList sums, Iteration iterate) {
        const Region& body = op.regions[0];
        const Value trip_count = plan_ ? map(analysis.primal.trip_count(op)) : b.function().add_value(Scalar::I32);
        const Frame* frame = plan_ ? plan_->frame(&op) : nullptr;
        Values initial(sums);
        initial.push_back(!frame          ? b.i32(0)
                          : frame->anchor ? frames_->read(frames_->parent(op), *frame->anchor, Scalar::I32)
                                          : frames_->first_after_parent(op));
        Values results = b.loop(trip_count, initial, [&](Value step, ValueList carried) {
            const Value iteration = b.sub(b.sub(trip_count, b.i32(1)), step);
            bind(body.params[0], iteration);
            Value handle = carried.back();
            if (frame) {
                frames_->enter(op, frame->link ? handle : b.add(initial.back(), b.mul(iteration, b.i32(frame->bytes))));
                if (frame->link) handle = frames_->read(&op, *frame->link, Scalar::I32);
                read_saved(body.params);
            }
            Values yields{b.boolean(true)};
            llvm::append_range(yields, iterate(carried.drop_back()));
            yields.push_back(handle);
            return yields;
        });
        results.pop_back();
        return results;
    }

    struct Lookup {
        Writer& writer;
        Value operator()(Value old) const { return writer.primal(old); }
    };

    AdjointGenerator& generator_;
    const CheckpointPlan* plan_;
    std::optional<LoopStack> frames_;
    Lookup lookup_{*this};
    Adjoints adjoints_{analysis, b, generator_.fuses_, lookup_};
};

CheckpointPlan AdjointGenerator::plan(const Analysis& analysis) {
    std::vector<bool> used;
    rebuild(analysis.fn, [&](Builder& b, ValueList params) {
        Values seeds;
        for (const Value result : analysis.fn.body.yields) seeds.push_back(b.parameter(analysis.fn.type(result)));
        Writer writer(*this, analysis, b, nullptr);
        writer.run(params, seeds);
        used = std::move(writer.used);
        return Values{};
    });
    return {analysis, std::move(used), request_.layout};
}

Function AdjointGenerator::write_entry(const Analysis& analysis, const CheckpointPlan& plan) {
    Function fn = rebuild(analysis.fn, [&](Builder& b, ValueList params) {
        Writer(*this, analysis, b, &plan).run(params, {});
        return Values{};
    });
    fn.info.name += "_backward";
    remove_dead_code(fn);
    return fn;
}

FunctionRef AdjointGenerator::get_gradient_function(const Function& callee) {
    if (callee.info.adjoint) return callee.info.adjoint;
    if (FunctionRef specialization = derived_.lookup(&callee)) return specialization;
    const Primal primal = make_primal(callee, Mode::Reverse);
    const Analysis analysis(primal);
    const CheckpointPlan decided = plan(analysis);
    Function fn = rebuild(primal.fn, [&](Builder& b, ValueList params) {
        Values seeds;
        for (const Value result : primal.fn.body.yields) seeds.push_back(b.parameter(primal.fn.type(result)));
        return Writer(*this, analysis, b, &decided).run(params, seeds);
    });
    fn.info = {"adj_" + callee.info.name, callee.info.location};
    remove_dead_code(fn);
    return derived_[&callee] = std::make_shared<const Function>(std::move(fn));
}

}  // namespace weft::ir::autodiff
