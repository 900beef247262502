#include "ir/analysis/ranges.h"
#include "ir/autodiff/inline_for_autodiff.h"
#include "ir/autodiff/reverse/tile_adjoint.h"
#include "ir/core/tile_ops.h"
#include "ir/core/typed_value.h"
#include "ir/passes/inline_calls.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/tiles/passes.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

class ReductionUnfolder : public Rewriter {
public:
    ReductionUnfolder(const Function& from, Builder& into) : Rewriter(from, into), ranges_(from) {}

private:
    bool is_sum_of_floats(const Op& loop) const {
        const Region& combine = loop.regions[1];
        for (size_t n = 0; n < loop.results.size(); ++n) {
            const Op* sum = source.defined_by(combine.yields[n], Add);
            const Values own{combine.params[n], combine.params[n + loop.results.size()]};
            if (is_float(source.type(own[0])) && (!sum || sum->operands != own)) return false;
        }
        return true;
    }

    void rewrite(const Op& op) override {
        if (op.code != ForAll || is_sum_of_floats(op)) return copy(op);
        std::vector<TypedValue> items;
        for (const Value identity : map(tiles::get_identities(op))) items.push_back(make_scalar_value(b, identity));
        const TypedValue nothing = make_tuple_value(items);
        const Values extents = map(tiles::get_extents(op));
        Values max_extents;
        int count = 1;
        for (const Value extent : tiles::get_extents(op)) {
            max_extents.push_back(b.i32(ranges_.range(extent).high));
            count *= static_cast<int>(ranges_.range(extent).high);
        }

        tiles::TileStorage storage = tiles::TileStorage::of(nothing.type, count, "a step of the reduction's gradient");
        Value terms = storage.allocate(b);
        const auto term_if = [&](Value condition, Builder::Arm term) {
            return b.if_else(condition, term, [&] { return nothing.scalars; });
        };
        tiles::emit_for_all(b, max_extents, [&](ValueList at) {
            Value is_live = b.boolean(true), address = terms;
            int stride = count * storage.element_size;
            for (size_t axis = 0; axis < at.size(); ++axis) {
                stride /= static_cast<int>(b.function().constant(max_extents[axis])->bits);
                address = b.element(address, at[axis], b.i32(stride));
                if (extents[axis] != max_extents[axis]) is_live = b.and_(is_live, b.lt(at[axis], extents[axis]));
            }
            b.store(address, storage.scalars, term_if(is_live, [&] { return inline_region(op.regions[0], at); }));
        });
        for (; count > 1; count = storage.count) {
            storage.count = (count + 1) / 2;
            const Value earlier = std::exchange(terms, storage.allocate(b));
            const Value second_half = storage.element(b, earlier, b.i32(storage.count));
            tiles::emit_for_all(b, b.i32(storage.count), [&](ValueList at) {
                const auto term = [&](Value tile) { return b.load(storage.element(b, tile, at[0]), storage.scalars); };
                Values pair = term(earlier);
                pair.append(count % 2 == 0 ? term(second_half)
                                           : term_if(b.lt(at[0], b.i32(count / 2)), [&] { return term(second_half); }));
                b.store(storage.element(b, terms, at[0]), storage.scalars, inline_region(op.regions[1], pair));
            });
        }
        bind(op.results, b.load(terms, storage.scalars));
    }

    const RangeAnalysis ranges_;
};

bool keeps_call(const Function& callee) { return callee.info.native || callee.info.adjoint; }

}  // namespace

Function normalize_tile_kernel(const Kernel& kernel, const Specialization& specialization) {
    Function fn = inline_calls(*kernel.entry, keeps_call);
    remove_dead_code(fn);
    tiles::check_tile_uses(fn);
    fn = rewrite_with<ReductionUnfolder>(tiles::bufferize_loop_carried_tiles(fn));
    return inline_for_autodiff({std::make_shared<const Function>(std::move(fn)), kernel.options}, specialization);
}

}  // namespace weft::ir::autodiff
