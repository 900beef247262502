#include "ir/races/instrument.h"

#include <llvm/ADT/StringRef.h>

#include "ir/core/op_views.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/launch/callback.h"
#include "ir/passes/inline_calls.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/passes/simplify.h"
#include "ir/passes/simplify_with_ranges.h"

namespace weft::ir::races {
namespace {

using enum Opcode;

/// Inlines the calls that access memory which some thread writes, since only the entry is instrumented.
Function inline_shared_accesses(Function fn, const Specialization& specialization) {
    while (true) {
        const AliasAnalysis aliases(fn, specialization);
        llvm::DenseSet<const Function*> callees;
        walk(fn.body, [&](const Op& op) {
            if (op.code != Call || op.callee->info.native) return;
            aliases.for_each_access(op, [&](UnderlyingObject object, bool) {
                if (is_global(object) && !aliases.is_read_only(aliases.get_alias_set(object)))
                    callees.insert(op.callee.get());
            });
        });
        if (callees.empty()) return fn;
        fn = inline_calls(fn, [&](const Function& callee) { return !callees.contains(&callee); });
    }
}

class Instrumenter : public Rewriter {
public:
    Instrumenter(const Function& from, Builder& into, const AliasAnalysis& aliases, const AccessPlan& plan,
                 InstrumentedKernel& result)
        : Rewriter(from, into), aliases_(aliases), plan_(plan), result_(result), arrays_(get_array_arguments(from)) {}

    void run() {
        Values params;
        for (const Value param : source.body.params) params.push_back(b.parameter(source.type(param)));
        function_ = b.parameter(Scalar::U64);
        detector_ = b.parameter(Scalar::U64);
        thread_ = b.tid(0);
        for (int axis = 1; axis < aliases_.get_specialization().grid_rank; ++axis) {
            const Value extent = b.emit({.code = Extent, .operands = {b.i32(axis)}}, Scalar::I32)[0];
            thread_ = b.add(b.mul(thread_, extent), b.tid(axis));
        }
        if (const int block_dim = result_.kernel.options.block_dim; block_dim > 0)
            first_thread_ = b.sub(thread_, tiles::emit_lane_id(b, block_dim));
        inline_region(source.body, params);
    }

private:
    void rewrite(const Op& op) override {
        if (op.code == Barrier) {
            // The second barrier keeps the lanes' later accesses from running between two lanes' callbacks.
            copy(op);
            result_.has_barriers = true;
            emit_callback({Site::Event::Barrier, op.location}, {thread_});
        }
        if (op.code == ForAll) ++collective_depth_;
        if (const auto found = plan_.checked.find(&op); found != plan_.checked.end()) emit_checks(op, found->second);
        if (plan_.releases.contains(&op)) emit_synchronization(op, Site::Event::Release);
        copy(op);
        if (plan_.acquires.contains(&op)) emit_synchronization(op, Site::Event::Acquire);
        if (op.code == ForAll) --collective_depth_;
    }

    Value get_thread() const { return collective_depth_ > 0 ? first_thread_ : thread_; }
    Value emit_address(const Op& access) { return b.bitcast(map(AccessOp{access}.get_address()), Scalar::U64); }

    void emit_synchronization(const Op& op, Site::Event event) {
        emit_callback({event, op.location}, {get_thread(), emit_address(op)});
    }

    void emit_checks(const Op& op, const CheckedAccess& access) {
        Site site{Site::Event::Access, op.location, access};
        const Values indices = describe_array(op, site);
        const auto emit_check = [&](uint32_t offset, ValueList values) {
            Values operands{get_thread(), b.add(emit_address(op), b.integer(Scalar::U64, offset)),
                            emit_hash(op.code == Store ? map(values) : Values())};
            operands.append(indices);
            emit_callback(site, operands);
        };
        const ValueList values = AccessOp{op}.get_values();
        if (access.layout.has_whole_elements) return emit_check(0, values);
        for (const auto [offset, value] : llvm::zip(op.offsets, values)) {
            site.location_count = size_of(source.type(value)) >> access.layout.address_shift;
            emit_check(offset, value);
        }
    }

    /// Sets the array of `site`, and returns the indices that its callback must pass.
    Values describe_array(const Op& op, Site& site) {
        Value address = AccessOp{op}.get_address();
        const UnderlyingObject object = aliases_.get_object(address);
        const auto array =
            std::ranges::find(arrays_, aliases_.get_parameter_index(object), &ArrayArgument::first_scalar);
        if (array != arrays_.end() && is_fabric(array->type.array_kind()) != object.is_direct) {
            site.array = *array;
            return {};
        }
        Values indices;
        for (const Op* step; (step = source.defined_by(address, ElementPtr)); address = step->operands[0]) {
            const Op* check = source.defined_by(step->operands[1], BoundsCheck);
            if (!check || !llvm::StringRef(check->text).ends_with("'")) continue;
            // A constant index into a constant shape has no check.
            const auto [axis, name] = llvm::StringRef(check->text).drop_back().split('\'');
            site.element_prefix = name.str() + (axis.empty() || axis.contains("axis 0") ? "[" : "[..., ");
            indices.insert(indices.begin(), map(step->operands[1]));
        }
        site.index_count = indices.size();
        return indices;
    }

    /// The hash of one scalar of up to 32 bits is its bits.
    Value emit_hash(ValueList values) {
        constexpr uint32_t odd_multiplier = 0x9e3779b1;
        Value hash = b.zero(Scalar::U32);
        const auto mix = [&](Value word) {
            hash = b.mul(b.xor_(hash, b.shr(hash, b.integer(Scalar::U32, 15))), b.integer(Scalar::U32, odd_multiplier));
            hash = b.add(hash, b.convert(word, Scalar::U32));
        };
        for (Value value : values) {
            const int size = size_of(b.type(value));
            if (size > 1) value = b.bitcast(value, size == 2 ? Scalar::U16 : (size == 4 ? Scalar::U32 : Scalar::U64));
            mix(value);
            if (size == 8) mix(b.shr(value, b.integer(Scalar::U64, 32)));
        }
        return hash;
    }

    void emit_callback(Site site, ValueList rest) {
        Values operands{function_, detector_, b.i32(result_.sites.size())};
        llvm::append_range(operands, rest);
        result_.sites.push_back(std::move(site));
        FunctionRef& callee = callees_[operands.size()];
        if (!callee) {
            Function declaration({.name = std::string(callback_name), .native = ""});
            for (const Value operand : operands) Builder(declaration).parameter(b.type(operand));
            callee = std::make_shared<const Function>(std::move(declaration));
        }
        b.call(callee, operands);
    }

    const AliasAnalysis& aliases_;
    const AccessPlan& plan_;
    InstrumentedKernel& result_;
    std::vector<ArrayArgument> arrays_;
    Value function_, detector_, thread_, first_thread_;
    int collective_depth_ = 0;
    /// By the number of operands.
    llvm::DenseMap<size_t, FunctionRef> callees_;
};

}  // namespace

InstrumentedKernel instrument_kernel(const Kernel& kernel, const Specialization& specialization) {
    Function entry = specialize(*inline_by_cost(kernel.entry), specialization, kernel.options.checked);
    entry = simplify_with_ranges(inline_shared_accesses(std::move(entry), specialization));
    remove_dead_code(entry);
    const AliasAnalysis aliases(entry, specialization);
    const AccessPlan plan(entry, aliases);
    InstrumentedKernel result{.kernel = kernel, .has_synchronization = !plan.acquires.empty()};
    if (plan.checked.empty()) return result;

    Function instrumented(entry.info);
    instrumented.info.parameters.push_back({"<race detector>", Type::vector(Scalar::U64, 2)});
    Builder builder(instrumented);
    Instrumenter(entry, builder, aliases, plan, result).run();
    result.kernel.entry = std::make_shared<const Function>(std::move(instrumented));
    return result;
}

}  // namespace weft::ir::races
