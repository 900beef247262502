#include "ir/autodiff/alias_classes.h"

#include <fmt/core.h>

#include "ir/analysis/alias.h"
#include "ir/analysis/pointer_flow.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {

using enum Opcode;

namespace {

size_t get_inner_buffer(size_t buffer) { return get_buffer_index(buffer / buffers_per_array, BufferKind::Inner); }

}  // namespace

AliasClasses::AliasClasses(const Primal& primal, llvm::ArrayRef<ArrayArgument> arrays,
                           llvm::ArrayRef<BufferFacts> buffers)
    : primal_(primal), buffer_count_(buffers.size()), classes_(get_node(buffer_count_) + 1) {
    const Function& fn = primal.fn;
    for (size_t buffer = 0; buffer < buffers.size(); ++buffer)
        classes_.join(get_node(buffer), get_node(buffers[buffer].group));
    for (size_t number = 0; number < arrays.size(); ++number) {
        const ValueList parts =
            ValueList(fn.body.params).slice(arrays[number].first_scalar, arrays[number].type.scalars().size());
        for (const Value part : parts) {
            const BufferKind buffer = part == parts[0] ? BufferKind::Elements : BufferKind::Indices;
            if (fn.type(part) == Scalar::Ptr) classes_.join(part.id, get_node(get_buffer_index(number, buffer)));
        }
    }
    join_pointers();
    follow_loaded_pointers();

    llvm::DenseMap<uint32_t, uint32_t> by_leader;
    numbers_.resize(get_node(buffer_count_) + 1);
    for (uint32_t node = 0; node < numbers_.size(); ++node) {
        if (node < get_node(0) && fn.type({node}) != Scalar::Ptr) continue;
        numbers_[node] = by_leader.try_emplace(classes_.findLeader(node), by_leader.size()).first->second;
    }
    all_.resize(by_leader.size());
    all_[numbers_.back()].is_unknown = true;
    for (size_t buffer = 0; buffer < buffers.size(); ++buffer) {
        AliasClass& memory = all_[numbers_[get_node(buffer)]];
        memory.buffers.push_back(buffer);
        memory.has_gradient |= buffers[buffer].has_gradient;
        memory.is_volatile |= buffers[buffer].is_volatile;
    }
    walk(fn.body, [&](const Op& op) { note_effects(op); });
}

void AliasClasses::join_pointers() {
    const Function& fn = primal_.fn;
    const PointerFlow flow(fn);
    for (const PointerFlow::Edge& edge : flow.edges) {
        // A null pointer aliases nothing.
        if (!fn.constant(edge.from)) classes_.join(edge.to.id, edge.from.id);
    }
    for (const Value pointer : flow.origins) {
        const Op* op = fn.definition(pointer);
        if (op->code == Load) {
            pointer_loads_.push_back(op);
        } else if (op->code == ObjectTable) {
            classes_.join(pointer.id, get_node(buffer_count_ - buffers_per_array));
        } else if (op->code != Alloca && op->code != Tile) {
            classes_.join(pointer.id, get_node(buffer_count_));
        }
    }
}

/// A pointer that is loaded from an argument points into that argument's inner buffer.
void AliasClasses::follow_loaded_pointers() {
    for (bool changed = true; std::exchange(changed, false);) {
        for (const Op* load : pointer_loads_) {
            for (size_t buffer = 0; buffer <= buffer_count_; ++buffer) {
                if (classes_.findLeader(get_node(buffer)) != classes_.findLeader(load->operands[0].id)) continue;
                const size_t target = get_node(buffer < buffer_count_ ? get_inner_buffer(buffer) : buffer);
                for (const Value result : load->results) {
                    if (primal_.fn.type(result) != Scalar::Ptr) continue;
                    changed |= classes_.findLeader(result.id) != classes_.findLeader(target);
                    classes_.join(result.id, target);
                }
            }
        }
    }
}

llvm::SmallVector<size_t> AliasClasses::get_inner_classes(const AliasClass& outer) const {
    llvm::SmallVector<size_t> numbers;
    for (const size_t buffer : outer.buffers) numbers.push_back(numbers_[get_node(get_inner_buffer(buffer))]);
    return numbers;
}

void AliasClasses::note_effects(const Op& op) {
    const Function& fn = primal_.fn;
    if (op.code == Alloca || op.code == Tile) {
        AliasClass& memory = all_[numbers_[op.result().id]];
        memory.is_local = memory.has_gradient = memory.is_written = true;
    } else if (op.code == Call && op.callee->info.native && !is_rule_call(op)) {
        for (const Value operand : op.operands) {
            if (fn.type(operand) != Scalar::Ptr) continue;
            all_[numbers_[operand.id]].is_written = true;
            for (const size_t inner : get_inner_classes(get_class(operand))) all_[inner].is_written = true;
        }
    } else if (is_access(op.code)) {
        AliasClass& memory = all_[numbers_[op.operands[0].id]];
        memory.accesses.push_back(&op);
        if (op.code == Load) return;
        memory.is_written = true;
        if (memory.is_unknown) {
            throw CompileError(
                Diagnostic{.location = op.location,
                           .message = "cannot differentiate a kernel that writes to an array made from an address"}
                    .note("the write may change any array, and the tape would not know which")
                    .help("pass the array as an argument"));
        }
        if (llvm::is_contained(fn.types(ValueList(op.operands).drop_front()), Scalar::Ptr)) {
            throw CompileError(op.location, "cannot differentiate a kernel that stores an array in another array");
        }
    }
}

llvm::SmallVector<const AliasClass*> AliasClasses::get_classes_read_by(const Function& callee,
                                                                       ValueList arguments) const {
    llvm::SmallVector<const AliasClass*> found;
    const Specialization nothing;
    const AliasAnalysis analysis(callee, nothing);
    const auto note = [&](UnderlyingObject root, bool) {
        for (size_t n = 0; n < arguments.size(); ++n) {
            if (primal_.fn.type(arguments[n]) != Scalar::Ptr || (root.base && analysis.get_parameter_index(root) != n))
                continue;
            found.push_back(&get_class(arguments[n]));
            if (root) continue;
            for (const size_t inner : get_inner_classes(get_class(arguments[n]))) found.push_back(&all_[inner]);
        }
    };
    walk(callee.body, [&](const Op& op) { analysis.for_each_access(op, note); });
    return found;
}

llvm::SmallVector<const AliasClass*> AliasClasses::get_classes_reread_by(const Op& op) const {
    if (op.code == Load) return {&get_class(op.operands[0])};
    if (is_rule_call(op) && get_replay_function(op))
        return get_classes_read_by(*get_replay_function(op), get_call_arguments(op));
    return {};
}

std::optional<Shadow> AliasClasses::get_gradient_shadow(const Op& access) const {
    const auto holds_float = [](const ScalarField& part) { return is_float(part.type); };
    if (!get_class(access.operands[0]).has_gradient ||
        llvm::none_of(get_accessed_fields(primal_.fn, access), holds_float))
        return std::nullopt;
    return primal_.get_shadow(access);
}

bool AliasClasses::must_be_saved(const Op& op) const {
    if (op.code == Load) {
        const AliasClass& memory = get_class(op.operands[0]);
        return memory.is_written || memory.is_unknown || memory.is_volatile;
    }
    // A routine's tree may have been refitted by the time of the backward pass.
    return op.code == Atomic || op.code == Routine || (op.code == Call && op.callee->info.native && !is_rule_call(op));
}

llvm::SmallVector<ScalarField, 4> get_accessed_fields(const Function& fn, const Op& access) {
    const ValueList values = access.code == Store ? ValueList(access.operands).drop_front() : ValueList(access.results);
    llvm::SmallVector<ScalarField, 4> parts;
    for (size_t n = 0; n < values.size(); ++n) parts.push_back({fn.type(values[n]), access.offsets[n]});
    return parts;
}

}  // namespace weft::ir::autodiff
