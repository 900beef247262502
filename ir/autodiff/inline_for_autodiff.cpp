#include "ir/autodiff/inline_for_autodiff.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>

#include "ir/autodiff/singularity.h"
#include "ir/diagnostics/diagnostic.h"
#include "ir/passes/eliminate_redundant_loads.h"
#include "ir/passes/hoist_invariants.h"
#include "ir/passes/inline_calls.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/passes/simplify.h"
#include "ir/passes/simplify_with_ranges.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

/// The maximum number of ops that inlining one function may add, if it can remain a call.
constexpr size_t max_growth = 1500;
constexpr size_t min_call_size = 150;
constexpr size_t max_function_size = 500'000;

class AutodiffInliner {
public:
    explicit AutodiffInliner(const KernelOptions& options) : options_(options) {}

    Function run(const Function& root, const Specialization& specialization) {
        summarize(root);
        Function fn =
            inline_calls(root, [&](const Function& callee) { return summaries_.lookup(&callee).is_noinline; });
        fn = simplify(fn, options_.checked);
        fn = eliminate_redundant_loads(simplify_with_ranges(fn), specialization);
        remove_dead_code(fn);
        if (any_op(fn.body, [](const Op& op) { return op.code == Loop; })) fn = hoist_invariants(fn, specialization);
        remove_dead_code(fn);
        walk_mutable(fn.body, [&](Op& op) { op.callee = get_inlined(op.callee); });
        // A builtin's rule must stay straight-line code for forward mode.
        if (!fn.info.adjoint_takes_results) fn.info.adjoint = get_inlined(fn.info.adjoint);
        fn.info.replay = get_inlined(fn.info.replay);
        return correct_singularities(std::move(fn));
    }

private:
    struct FunctionSummary {
        size_t size = 0;  ///< With its own calls inlined.
        bool is_simple = true;
        bool is_noinline = false;
    };

    FunctionRef get_inlined(const FunctionRef& fn) {
        if (!fn || fn->info.native) return fn;
        if (FunctionRef specialization = done_.lookup(fn.get())) return specialization;
        FunctionRef result = std::make_shared<const Function>(run(*fn, {}));
        return done_[fn.get()] = result;
    }

    void summarize(const Function& root) {
        if (summaries_.contains(&root)) return;
        const std::vector<const Function*> functions = get_call_graph_postorder(root);
        llvm::DenseMap<const Function*, size_t> calls;
        for (const Function* fn : functions) walk(fn->body, [&](const Op& op) { ++calls[op.callee.get()]; });
        for (const Function* fn : functions) {
            FunctionSummary own{.is_simple =
                                    !fn->info.native && !llvm::is_contained(fn->types(fn->body.params), Scalar::Ptr)};
            walk(fn->body, [&](const Op& op) {
                const FunctionSummary callee = summaries_.lookup(op.callee.get());
                own.size += op.callee && (!callee.is_noinline || has_rule(*op.callee)) ? callee.size : 1;
                own.is_simple &= callee.is_simple && (is_arithmetic(op.code) || op.code == BoundsCheck ||
                                                      op.code == Check || op.code == If || op.code == Call);
            });
            if (own.size > max_function_size) {
                throw CompileError(fn->info.location,
                                   fmt::format("'{}' is too large to differentiate: with the functions that it calls, "
                                               "it has more than {} operations",
                                               fn->info.name, max_function_size));
            }
            const size_t copies = std::max<size_t>(calls.lookup(fn), 1) - 1;
            const bool is_large = own.size > min_call_size && own.size * copies > max_growth;
            own.is_noinline = fn->info.native || has_rule(*fn) || (is_large && own.is_simple);
            summaries_.try_emplace(fn, own);
        }
    }

    const KernelOptions& options_;
    llvm::DenseMap<const Function*, FunctionSummary> summaries_;
    llvm::DenseMap<const Function*, FunctionRef> done_;
};

}  // namespace

Function inline_for_autodiff(const Kernel& kernel, const Specialization& specialization) {
    return AutodiffInliner(kernel.options).run(*kernel.entry, specialization);
}

}  // namespace weft::ir::autodiff
