#pragma once

#include "ir/autodiff/activity.h"

namespace weft::ir::autodiff {

/// How the threads of a launch share the elements of an alias class with gradients. It determines the adjoint of a
/// write.
enum class Sharing : uint8_t {
    /// Threads only read it, or only add to it, so their order does not matter.
    Commutative,
    /// Each element is touched by one thread at most, which undoes its writes in reverse order.
    Owned,
    /// Threads only write candidates, all by store or exchange, by minimum, or by maximum. The gradient of an element
    /// goes to a candidate that equals its final value.
    WinnerSelected,
    /// Nothing is proved. The forward kernel checks that each element is either commutative or owned.
    RaceChecked,
};

/// The results of the analyses that precede checkpoint planning.
class Analysis {
public:
    /// `request` and `specialization` describe the same launch of a kernel whose own array arguments are `arrays`.
    Analysis(const Primal& of, llvm::ArrayRef<ArrayArgument> arrays, const Request& request,
             const Specialization& specialization);
    /// For a function that has no pointers.
    explicit Analysis(const Primal& of);

    const Primal& primal;
    const Function& fn;
    const AliasClasses alias_classes;
    const Activity activity;

    Sharing sharing(const Op& access) const { return sharing_.lookup(&alias_classes.get_class(access.operands[0])); }
    /// Whether a value is a parameter or result of a region below the op.
    bool is_inside(Value value, const Op& op) const;
    /// The branch or loop that an op, a result or a region's parameter is directly in. Null at the top.
    const Op* owner(const Op& op) const { return positions_.lookup(&op).owner; }
    const Op* owner(Value value) const { return owners_[value.id]; }
    /// The innermost loop that is the op or is around it.
    const Op* loop_at(const Op* op) const;
    /// Whether `loop` is a sum reduction, so that the adjoints of its iterations are independent.
    bool is_sum_reduction(const Op& loop) const;

private:
    /// Ops are numbered in program order. Those below this one are numbered up to `last`.
    struct OpPosition {
        const Op* owner = nullptr;
        uint32_t first = 0, last = 0;
    };

    void number_ops(const Region& region, const Op* owner);

    llvm::DenseMap<const Op*, OpPosition> positions_;
    std::vector<const Op*> owners_;
    llvm::DenseMap<const AliasClass*, Sharing> sharing_;
};

/// Whether an op is an atomic addition or subtraction.
inline bool is_sum(const Op& op) { return op.code == Opcode::Atomic && op.atomic <= AtomicOp::Sub; }

}  // namespace weft::ir::autodiff
