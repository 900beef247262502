#include "ir/passes/pipeline.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "ir/analysis/racing_updates.h"
#include "ir/core/rewriter.h"
#include "ir/core/verify.h"
#include "ir/passes/build_ssa.h"
#include "ir/passes/eliminate_redundant_loads.h"
#include "ir/passes/fuse_multiply_add.h"
#include "ir/passes/hoist_invariants.h"
#include "ir/passes/inline_calls.h"
#include "ir/passes/legalize.h"
#include "ir/passes/plan_atomics.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/passes/reroll_loops.h"
#include "ir/passes/simplify.h"
#include "ir/passes/simplify_with_ranges.h"
#include "ir/text/text.h"
#include "ir/tiles/passes.h"

namespace weft::ir {
namespace {

/// Returns `fn`, the output of `pass`, after printing and verifying it if the environment asks for that.
template <Stage stage = Stage::Ssa>
Function after(const char* pass, Function fn) {
    static const bool dumps = std::getenv("WEFT_DUMP_IR") != nullptr;
    static const bool verifies = dumps || std::getenv("WEFT_VERIFY_IR") != nullptr;
    if (dumps) std::fprintf(stderr, "# after %s\n%s\n", pass, print(fn).c_str());
    if (verifies) verify(fn, stage, pass);
    return fn;
}

Function without_dead_code(Function fn) {
    remove_dead_code(fn);
    return after("remove_dead_code", std::move(fn));
}

FunctionRef to_ssa(const FunctionRef& fn, bool fuses, llvm::DenseMap<const Function*, FunctionRef>& done) {
    if (!fn) return nullptr;
    if (FunctionRef converted = done.lookup(fn.get())) return converted;
    verify(*fn, Stage::PreSsa, "the front end");
    Function result = without_dead_code(after("build_ssa", build_ssa(*fn)));
    if (fuses) result = without_dead_code(after("fuse_multiply_add", fuse_multiply_add(result)));
    walk_mutable(result.body, [&](Op& op) { op.callee = to_ssa(op.callee, fuses, done); });
    result.info.adjoint = to_ssa(result.info.adjoint, fuses, done);
    result.info.replay = to_ssa(result.info.replay, fuses, done);
    return done[fn.get()] = std::make_shared<const Function>(std::move(result));
}

}  // namespace

Kernel convert_to_ssa(const Kernel& kernel) {
    llvm::DenseMap<const Function*, FunctionRef> done;
    Kernel prepared = kernel;
    prepared.entry = to_ssa(kernel.entry, kernel.options.fuse_multiply_add, done);
    if (kernel.options.deterministic) check_deterministic(*inline_by_cost(prepared.entry));
    return prepared;
}

std::vector<Diagnostic> get_race_warnings(const Kernel& kernel) {
    // A kernel without coordinates is usually launched with one thread.
    if (!any_op(kernel.entry->body, [](const Op& op) { return op.code == Opcode::Tid; })) return {};
    const std::vector<const Function*> functions = get_call_graph_postorder(*kernel.entry);
    const bool has_writing_call = llvm::any_of(llvm::drop_end(functions), [](const Function* callee) {
        return llvm::any_of(get_call_effects(*callee).parameters,
                            [](Effect effect) { return has_any(effect, Effect::Writes); });
    });
    const FunctionRef entry = has_writing_call ? inline_by_cost(kernel.entry) : kernel.entry;
    const Specialization specialization = get_default_specialization(*entry, kernel.options.block_dim);
    std::vector<Diagnostic> warnings;
    for (const Op* store :
         find_racing_updates(*entry, AliasAnalysis(*entry, specialization), kernel.options.block_dim > 0)) {
        if (std::ranges::contains(warnings, store->location, &Diagnostic::location)) continue;
        warnings.push_back({Severity::Warning, store->location,
                            "several threads read and write this element, which is a data race on a GPU"});
        warnings.back()
            .note("the CPU runs the kernel's threads one after another")
            .help("use an atomic update, such as += or wp.atomic_max");
    }
    return warnings;
}

Lowered lower(const Kernel& kernel, const Specialization& specialization, const TargetInfo& target) {
    const KernelOptions& options = kernel.options;
    const FunctionRef entry = inline_by_cost(kernel.entry);
    Lowered lowered{kernel, {}};
    lowered.kernel.entry = transform_all(entry, [&](const Function& inlined) {
        const bool is_entry = &inlined == entry.get();
        const Specialization facts = is_entry ? specialization : Specialization{};
        Function fn = after(
            "simplify", is_entry ? specialize(inlined, facts, options.checked) : simplify(inlined, options.checked));
        fn = after("simplify_with_ranges", simplify_with_ranges(fn));
        fn = without_dead_code(after("eliminate_redundant_loads", eliminate_redundant_loads(fn, facts)));
        if (is_entry)
            lowered.has_racing_update =
                !find_racing_updates(fn, AliasAnalysis(fn, facts), options.block_dim > 0).empty();
        if (is_entry && options.block_dim > 0)
            fn = tiles::lower_blocks(std::move(fn), facts, options, target, after<Stage::BlockLowering>);
        if (any_op(fn.body, [](const Op& op) { return op.code == Opcode::Loop; })) {
            fn = after<Stage::Lowered>("hoist_invariants", hoist_invariants(fn, facts));
        }
        if (is_entry) {
            lowered.remarks = plan_atomics(fn, facts);
            fn = after<Stage::Lowered>("plan_atomics", std::move(fn));
            if (options.deterministic && options.block_dim > 0 && target.vector_width == 0)
                fn = after<Stage::Lowered>("serialize_atomics", tiles::serialize_atomics(fn, options.block_dim));
        }
        fn = after<Stage::Lowered>("legalize", legalize(fn, target.has_fma));
        fn = after<Stage::Legal>("reroll_loops", reroll_loops(std::move(fn), facts, target.has_fma));
        remove_dead_code(fn);
        verify(fn, Stage::Legal, "the passes");
        return fn;
    });
    return lowered;
}

}  // namespace weft::ir
