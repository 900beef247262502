#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "ir/autodiff/differentiate.h"

namespace weft::ir::autodiff {

/// The address of the gradients of the memory that a pointer points to.
struct Shadow {
    Value address;
    Value is_present;
};

/// An inlined function in the form that the rest of autodiff works on. It differs from ordinary IR in four ways:
/// - each pointer has a `Shadow`, computed beside it;
/// - a function with a rule is inlined, and then a *rule call* accepts its arguments and the inlined results, and
///   returns those results;
/// - the loads, stores and atomics of a function with a custom gradient are *inactive*: they have no adjoint;
/// - a loop that can exit early has its trip count as its last result, and has no other induction variable.
struct Primal {
    Function fn;
    llvm::DenseMap<uint32_t, Shadow> shadows;

    static bool is_inactive(const Op& access) { return access.has(OpFlag::Inactive); }
    /// The shadow of the address of `access`, unless the access is inactive or the memory certainly has no gradients.
    std::optional<Shadow> get_shadow(const Op& access) const;
    /// The number of times that the body of `loop` runs.
    Value trip_count(const Op& loop) const;
};

bool is_rule_call(const Op& op);
/// The two halves of a rule call's operands.
inline ValueList get_call_arguments(const Op& call) {
    return ValueList(call.operands).take_front(call.callee->body.params.size());
}
inline ValueList get_inlined_results(const Op& call) { return ValueList(call.operands).take_back(call.results.size()); }
/// The `@wp.func_replay` that recomputes the results of `call`, if there is one without side effects.
const Function* get_replay_function(const Op& call);

/// For forward mode, a call of a function with a custom gradient stays an ordinary call, and dead code is removed.
enum class Mode : uint8_t { Forward, Reverse };

/// Builds the primal of a kernel's entry, with the additional parameters that `Derivative` describes.
Primal make_primal(const Function& entry, llvm::ArrayRef<size_t> gradients, Mode mode);
/// Builds the primal of a function whose pointer parameters have no gradients.
Primal make_primal(const Function& fn, Mode mode);

}  // namespace weft::ir::autodiff
