#include "ir/passes/plan_atomics.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>

#include "ir/analysis/thread_disjointness.h"
#include "ir/core/rewriter.h"

namespace weft::ir {
namespace {

using enum Opcode;
using AliasSet = AliasAnalysis::AliasSet;

bool uses_old_value(const Op& op, const std::vector<uint32_t>& uses) {
    return llvm::any_of(op.results, [&](Value old) { return uses[old.id] > 0; });
}

AtomicOp operator_of(const Op& op) { return op.atomic == AtomicOp::Sub ? AtomicOp::Add : op.atomic; }

struct Decision {
    AtomicMode mode = AtomicMode::Hardware;
    std::string reason;
};

class Planner {
public:
    Planner(const Function& fn, const Specialization& specialization)
        : fn_(fn), aliases_(fn, specialization), disjointness_(fn, specialization, aliases_), uses_(count_uses(fn)) {}

    Decision decide(const Op& atomic) {
        const UnderlyingObject object = aliases_.get_object(atomic.operands[0]);
        const AliasSet alias_set = aliases_.get_alias_set(object);
        if (!decisions_.contains(alias_set)) decisions_[alias_set] = decide_for_alias_set(alias_set, object);
        const Decision& decision = decisions_[alias_set];
        const bool has_private_fields =
            decision.mode == AtomicMode::Hardware && disjointness_.is_thread_private(atomic);
        return has_private_fields ? Decision{AtomicMode::ThreadPrivate} : decision;
    }

private:
    Decision decide_for_alias_set(AliasSet alias_set, UnderlyingObject object) {
        if (object.space == AddressSpace::Stack) return {AtomicMode::ThreadPrivate};
        if (!object || alias_set == AliasAnalysis::unknown_alias_set)
            return {.reason = "its memory is only known at run time"};
        if (object.space == AddressSpace::Shared) return {AtomicMode::WorkerPrivate};

        const std::vector<Access> accesses = disjointness_.get_accesses(alias_set);
        if (disjointness_.is_thread_private(accesses)) return {AtomicMode::ThreadPrivate};
        const std::string obstacle = find_deferral_obstacle(accesses, object);
        return obstacle.empty() ? Decision{AtomicMode::Deferred} : Decision{.reason = obstacle};
    }

    std::string find_deferral_obstacle(llvm::ArrayRef<Access> accesses, UnderlyingObject object) const {
        const Op* first = nullptr;
        for (const auto& [op, other, writes] : accesses) {
            const std::string line = op->location ? fmt::format("line {}", op->location.line()) : "the kernel";
            const char* verb = writes ? "writes" : "reads";
            if (other != object) return fmt::format("{} {} memory that may overlap the array", line, verb);
            if (op->code != Atomic) return fmt::format("{} also {} the array", line, verb);
            if (uses_old_value(*op, uses_)) return line + " uses the old value";
            if (!has_arithmetic(op->atomic)) return line + " replaces the element";
            first = first ? first : op;
            if (operator_of(*op) != operator_of(*first)) return line + " applies another operator to the array";
            if (llvm::count(fn_.types(op->results), fn_.type(first->result())) != std::ssize(op->results)) {
                return "the elements hold several types";
            }
        }
        if (size_of(fn_.type(first->result())) < 4)
            return is_float(fn_.type(first->result())) ? "sums of 16-bit numbers round at each update"
                                                       : "it updates an 8- or 16-bit integer";
        return aliases_.get_facts(object.base) & Specialization::has_32bit_offsets ? ""
                                                                                   : "the array spans more than 2 GiB";
    }

    const Function& fn_;
    AliasAnalysis aliases_;
    ThreadDisjointnessAnalysis disjointness_;
    std::vector<uint32_t> uses_;

    llvm::DenseMap<AliasSet, Decision> decisions_;
};

std::string describe(const Op& op, const Decision& decision) {
    const std::string name = fmt::format("atomic_{}", name_of(op.atomic));
    if (decision.mode == AtomicMode::ThreadPrivate)
        return name + " is a plain update: no other thread touches the element";
    if (decision.mode == AtomicMode::WorkerPrivate) return name + " stays within its block: it updates a tile";
    if (decision.mode == AtomicMode::Deferred)
        return name + " is deferred: it is combined with others and applied in batches";
    return fmt::format("{} is a hardware atomic: {}", name, decision.reason);
}

class ModeWriter : public Rewriter {
public:
    ModeWriter(const Function& from, Builder& into, Planner& planner, std::vector<Diagnostic>& remarks)
        : Rewriter(from, into), planner_(planner), remarks_(remarks) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != Atomic) return copy(op);
        const Decision decision = planner_.decide(op);
        Diagnostic remark{Severity::Remark, op.location, describe(op, decision)};
        // Unrolling and inlining repeat a line.
        const auto is_same = [&](const Diagnostic& d) {
            return d.location == remark.location && d.message == remark.message;
        };
        if (llvm::none_of(remarks_, is_same)) remarks_.push_back(std::move(remark));

        Op fresh = remap_operands(op);
        fresh.mode = decision.mode;
        if (fresh.mode == AtomicMode::Deferred && fresh.atomic == AtomicOp::Sub) {
            fresh.atomic = AtomicOp::Add;
            for (Value& amount : llvm::drop_begin(fresh.operands)) amount = b.neg(amount);
        }
        bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
    }

    Planner& planner_;
    std::vector<Diagnostic>& remarks_;
};

}  // namespace

std::vector<Diagnostic> plan_atomics(Function& entry, const Specialization& specialization) {
    std::vector<Diagnostic> remarks;
    if (!any_op(entry.body, [](const Op& op) { return op.code == Atomic; })) return remarks;
    Planner planner(entry, specialization);
    entry = rewrite_with<ModeWriter>(entry, planner, remarks);
    return remarks;
}

void check_deterministic(const Function& entry) {
    std::vector<Diagnostic> errors;
    for (const Function* fn : get_call_graph_postorder(entry)) {
        const std::vector<uint32_t> uses = count_uses(*fn);
        walk(fn->body, [&](const Op& op) {
            const bool is_unsupported =
                op.atomic == AtomicOp::Sub || op.atomic == AtomicOp::Min || op.atomic == AtomicOp::Max;
            if (op.code != Atomic || !is_unsupported || !uses_old_value(op, uses)) return;
            if (llvm::any_of(errors, [&](const Diagnostic& earlier) { return earlier.location == op.location; }))
                return;
            errors.push_back({.location = op.location,
                              .message = fmt::format("deterministic mode cannot give the value that atomic_{} returns",
                                                     name_of(op.atomic)),
                              .category = DiagnosticCategory::Determinism});
            errors.back().help("ignore the returned value, or hand out slots with an integer atomic_add");
        });
    }
    if (!errors.empty()) throw CompileError(std::move(errors));
}

}  // namespace weft::ir
