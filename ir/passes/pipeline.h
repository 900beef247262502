#pragma once

#include "ir/diagnostics/diagnostic.h"
#include "ir/launch/specialization.h"
#include "ir/launch/target_info.h"

// The pass pipeline. `WEFT_VERIFY_IR=1` verifies the IR after each pass, and `WEFT_DUMP_IR=1` also prints it to
// standard error.
namespace weft::ir {

/// Converts a kernel from the front end to SSA form without dead code, including its callees and their custom
/// gradient and replay functions. Contracts multiply-adds in each function separately, so that no later pass,
/// specialization or derivative changes how a result is rounded. Throws `CompileError` for what its options forbid.
Kernel convert_to_ssa(const Kernel& kernel);

/// A warning for each of `find_racing_updates` in a kernel that is in SSA form and uses `wp.tid()`.
std::vector<Diagnostic> get_race_warnings(const Kernel& kernel);

/// A kernel in the form that a back end emits.
struct Lowered {
    Kernel kernel;
    /// How each atomic is implemented.
    std::vector<Diagnostic> remarks;
    /// Whether `find_racing_updates` finds any, so that only running the threads in order gives a defined result.
    bool has_racing_update = false;
};

/// Inlines, specializes, optimizes and legalizes a kernel that is in SSA form.
Lowered lower(const Kernel& kernel, const Specialization& specialization, const TargetInfo& target);

}  // namespace weft::ir
