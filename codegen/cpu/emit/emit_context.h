#pragma once

#include <llvm/IR/Module.h>

#include <map>

#include "codegen/cpu/analysis/schedule.h"
#include "codegen/cpu/compile.h"
#include "ir/analysis/alias.h"

namespace weft::cpu {

class LineTable;
class SnippetLibrary;

/// What the functions of one kernel share while they are emitted.
struct EmitContext {
    llvm::Module& module;
    const CpuTarget& processor;
    const Schedule& schedule;
    /// Filled in as ops need it.
    KernelLayout& layout;
    /// A function is emitted once for each pattern of uniform and varying arguments.
    std::map<const ir::Function*, std::map<llvm::SmallVector<bool>, llvm::Function*>> callees;
    LineTable* lines = nullptr;
    /// Whether there is a runtime to take `Deferred` atomics.
    bool can_defer = true;
    BindHost bind_host;
    /// Null if the code runs without the runtime.
    SnippetLibrary* snippets = nullptr;

    llvm::Function* add_function(llvm::FunctionType* type, const std::string& name, bool is_entry) const;
};

/// The analyses of the function that is being emitted.
struct FunctionAnalyses {
    /// `specialization` describes the parameters, as for `ir::AliasAnalysis`.
    FunctionAnalyses(const ir::Function& fn, const ir::Specialization& specialization, LaneLayout layout,
                     llvm::ArrayRef<bool> varying_params)
        : fn(fn),
          arrays(specialization.facts.empty() ? std::vector<ir::ArrayArgument>() : get_array_arguments(fn)),
          lanes(fn, layout, specialization, varying_params),
          aliases(fn, specialization),
          uses(count_uses(fn)) {}

    const ir::Function& fn;
    /// Empty unless `fn` is the kernel's entry.
    const std::vector<ir::ArrayArgument> arrays;
    const LaneAnalysis lanes;
    const ir::AliasAnalysis aliases;
    const std::vector<uint32_t> uses;
};

}  // namespace weft::cpu
