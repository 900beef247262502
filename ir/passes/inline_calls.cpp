#include "ir/passes/inline_calls.h"

#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/packs.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"

namespace weft::ir {
namespace {

using NoinlinePredicate = llvm::function_ref<bool(const Function&)>;

/// A call costs about as much as this many ops.
constexpr size_t call_cost = 150;
/// The added cost of each scalar of a large vector or matrix, which only an inlined function can keep in memory.
constexpr size_t pack_scalar_cost = 16;
/// The maximum number of ops that the extra copies of one function may add.
constexpr size_t reader_growth = 800, writer_growth = 6000;

class Inliner : public Rewriter {
public:
    Inliner(const Function& from, Builder& into, NoinlinePredicate is_noinline)
        : Rewriter(from, into), is_noinline_(is_noinline) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != Opcode::Call || is_noinline_(*op.callee)) return copy(op);
        bind(op.results, Inliner(*op.callee, b, is_noinline_).inline_region(op.callee->body, map(op.operands)));
    }

    NoinlinePredicate is_noinline_;
};

size_t count_packed_scalars(const FunctionInfo& info) {
    const auto count_scalars = [](const Type& type) {
        return type.is_numeric() && type.scalars().size() >= min_pack_size ? type.scalars().size() : 0;
    };
    size_t count = count_scalars(info.result);
    for (const Parameter& parameter : info.parameters) count += count_scalars(parameter.type);
    return count;
}

struct FunctionSummary {
    size_t calls = 0;
    size_t size = 0;  ///< With its own calls inlined.
    bool writes = false;
    bool needs_entry = false;
    bool is_noinline = false;
};

}  // namespace

Function inline_calls(const Function& fn, NoinlinePredicate is_noinline) {
    return rewrite_with<Inliner>(fn, is_noinline);
}

FunctionRef inline_by_cost(const FunctionRef& entry) {
    const std::vector<const Function*> functions = get_call_graph_postorder(*entry);
    if (functions.size() == 1) return entry;
    llvm::DenseMap<const Function*, FunctionSummary> summaries;
    for (const Function* fn : functions) {
        walk(fn->body, [&](const Op& op) {
            if (!op.callee) return;
            ++summaries[op.callee.get()].calls;
            // The C++ text calls the imports of a native function.
            summaries[op.callee.get()].is_noinline |= fn->info.native.has_value();
        });
    }
    for (const Function* fn : functions) {
        FunctionSummary own = summaries.lookup(fn);
        walk(fn->body, [&](const Op& op) {
            const FunctionSummary callee = summaries.lookup(op.callee.get());
            own.size += op.callee && !callee.is_noinline ? callee.size : 1;
            own.writes |= callee.writes || op.code == Opcode::Store || op.code == Opcode::Atomic;
            own.needs_entry |=
                callee.needs_entry || op.code == Opcode::Tid || op.code == Opcode::Extent || tiles::is_block_op(op);
        });
        const bool is_large = own.size > call_cost + pack_scalar_cost * count_packed_scalars(fn->info) &&
                              own.calls > 1 &&
                              own.size * (own.calls - 1) > (own.writes ? writer_growth : reader_growth);
        // A returned pointer may point to the function's own stack.
        const bool returns_local = llvm::is_contained(fn->types(fn->body.yields), Scalar::Ptr) &&
                                   any_op(fn->body, [](const Op& op) { return op.code == Opcode::Alloca; });
        own.is_noinline |= fn->info.native || (is_large && !own.needs_entry && !returns_local);
        summaries[fn] = own;
    }
    const auto is_noinline = [&](const Function& fn) { return summaries.lookup(&fn).is_noinline; };
    return transform_all(entry, [&](const Function& fn) {
        return &fn == entry.get() || is_noinline(fn) ? inline_calls(fn, is_noinline) : Function();
    });
}

}  // namespace weft::ir
