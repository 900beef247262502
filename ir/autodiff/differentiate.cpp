#include "ir/autodiff/differentiate.h"

#include <fmt/core.h>

#include "ir/autodiff/inline_for_autodiff.h"
#include "ir/autodiff/reverse/race_checks.h"
#include "ir/autodiff/reverse/record.h"
#include "ir/autodiff/reverse/reverse.h"
#include "ir/autodiff/reverse/tile_adjoint.h"
#include "ir/core/verify.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {
namespace {

using enum Opcode;

/// A user's gradient function runs after the launch, and so sees arrays as the launch left them.
void reject_stale_reads(const Analysis& analysis, const Op& call, const AliasClass& memory) {
    // The backward pass restores tiles.
    const auto is_this_tile = [&](const Op& op) {
        return op.code == Tile && &analysis.alias_classes.get_class(op.result()) == &memory;
    };
    if (any_op(analysis.fn.body, is_this_tile)) return;
    const auto overwrite =
        llvm::find_if(memory.accesses, [](const Op* op) { return op->code != Load && !Primal::is_inactive(*op); });
    if (overwrite == memory.accesses.end() && !memory.is_local) return;
    Diagnostic error{.location = call.location,
                     .message = fmt::format("the custom gradient of '{}' reads an array that will have changed by then",
                                            call.callee->info.name)};
    if (memory.is_local) error.note(fmt::format("a local array ends with '{}'", analysis.fn.info.name));
    if (!memory.is_local) error.note("the kernel writes to it here", (*overwrite)->location);
    throw CompileError(error.help("pass the function the elements that it needs, not the array"));
}

std::vector<BufferUsage> get_buffer_usage(const Analysis& analysis, llvm::DenseSet<const AliasClass*> read_by_adjoint,
                                          size_t count) {
    llvm::DenseSet<const AliasClass*> race_checked;
    walk(analysis.fn.body, [&](const Op& op) {
        for (const AliasClass* memory : analysis.alias_classes.get_classes_reread_by(op)) {
            if (op.code == Call && memory->is_local) reject_stale_reads(analysis, op, *memory);
        }
        if (!analysis.activity.has_adjoint(op)) return;
        if (is_access(op.code)) {
            const AliasClass* memory = &analysis.alias_classes.get_class(op.operands[0]);
            if (analysis.sharing(op) == Sharing::WinnerSelected) read_by_adjoint.insert(memory);
            if (analysis.sharing(op) == Sharing::RaceChecked) race_checked.insert(memory);
        } else if (op.code == Call && op.callee->info.adjoint) {
            for (const AliasClass* memory :
                 analysis.alias_classes.get_classes_read_by(*op.callee->info.adjoint, get_call_arguments(op))) {
                reject_stale_reads(analysis, op, *memory);
                read_by_adjoint.insert(memory);
            }
        }
    });
    std::vector<BufferUsage> uses(count);
    for (const AliasClass& memory : analysis.alias_classes.all()) {
        for (const size_t buffer : memory.buffers)
            uses[buffer] = {memory.is_written, read_by_adjoint.contains(&memory), race_checked.contains(&memory)};
    }
    return uses;
}

/// Marks what a recorder that runs after the launch reads.
void note_reads(const Analysis& analysis, const BackwardSlice& slice, std::vector<BufferUsage>& uses) {
    walk(analysis.fn.body, [&](const Op& op) {
        if (!slice.has(op)) return;
        for (const AliasClass* memory : analysis.alias_classes.get_classes_reread_by(op)) {
            for (const size_t buffer : memory->buffers) uses[buffer].is_read_by_adjoint = true;
        }
    });
}

/// Whether the elements of an array of `type`, or the arrays inside them, hold floats.
bool holds_floats(const Type& type) {
    if (type.is(Type::Kind::Array)) return holds_floats(type.element());
    if (type.is_numeric()) return is_float(type.scalar());
    return llvm::any_of(type.fields(), [](const Field& field) { return holds_floats(field.type); });
}

}  // namespace

Specialization make_specialization(llvm::ArrayRef<ArrayArgument> arrays, const Request& request) {
    constexpr uint32_t last_group = UINT16_MAX >> Specialization::alias_set_shift;
    Specialization specialization{.grid_rank = request.grid_rank};
    for (size_t number = 0; number < arrays.size(); ++number) {
        const std::span<const ScalarField> parts = arrays[number].type.scalars();
        specialization.facts.resize(arrays[number].first_scalar + parts.size());
        for (size_t part = 0; part < parts.size(); ++part) {
            if (parts[part].type != Scalar::Ptr) continue;
            const BufferFacts& facts =
                request.buffers[get_buffer_index(number, part == 0 ? BufferKind::Elements : BufferKind::Indices)];
            specialization.facts[arrays[number].first_scalar + part] =
                std::min(facts.group + 1, last_group) << Specialization::alias_set_shift |
                (facts.distinct_elements ? Specialization::distinct_elements : 0);
        }
    }
    return specialization;
}

std::vector<size_t> find_differentiable_arrays(llvm::ArrayRef<ArrayArgument> arrays, const Request& request) {
    std::vector<size_t> indices;
    for (size_t index = 0; index < arrays.size(); ++index) {
        if (request.buffers[get_buffer_index(index, BufferKind::Elements)].has_gradient) indices.push_back(index);
    }
    return indices;
}

Derivative differentiate(const Kernel& kernel, const Request& request) {
    const Function& entry = *kernel.entry;
    // Values that a derived kernel saves have no gradients, so its own gradient would be wrong.
    if (!entry.info.parameters.empty() && entry.info.parameters.back().type == WorkspaceTerms::type())
        throw InternalError("'" + entry.info.name + "' is a derived kernel, which cannot be differentiated");
    if (!kernel.options.enable_backward) {
        throw CompileError(Diagnostic{
            .location = entry.info.location,
            .message = fmt::format("kernel '{}' has enable_backward=False, so it has no gradient", entry.info.name)}
                               .help("remove the option, or let the kernel write only to arrays without gradients"));
    }
    const std::vector<ArrayArgument> arrays = get_array_arguments(entry);
    const Specialization specialization = make_specialization(arrays, request);
    Derivative result{.gradients = find_differentiable_arrays(arrays, request)};
    const bool has_blocks = kernel.options.block_dim > 0;
    const Primal primal =
        make_primal((has_blocks ? normalize_tile_kernel : inline_for_autodiff)(kernel, specialization),
                    result.gradients, Mode::Reverse);
    const Analysis analysis(primal, arrays, request, specialization);
    AdjointGenerator generator(request, kernel.options.fuse_multiply_add);

    const auto finish = [&](Function fn) {
        verify(fn, Stage::Ssa, "differentiation");
        Kernel derived{std::make_shared<const Function>(std::move(fn)), kernel.options, kernel.sources};
        derived.options.checked |= result.race_check_bytes != 0;
        return derived;
    };
    if (has_blocks) {
        llvm::DenseSet<const AliasClass*> read_by_adjoint;
        BlockBackward backward =
            write_block_backward(analysis, generator, kernel.options, request.grid_rank, read_by_adjoint);
        result.backward = finish(std::move(backward.fn));
        result.block_bytes = backward.block_bytes;
        result.forward = finish(write_block_forward(analysis));
        result.buffers = get_buffer_usage(analysis, std::move(read_by_adjoint), request.buffers.size());
        // A tile kernel repeats its searches, so it needs the trees, which are the object table's index buffer.
        result.buffers[get_buffer_index(arrays.size(), BufferKind::Indices)].is_read_by_adjoint =
            any_op(result.backward.entry->body, [](const Op& op) { return op.code == Routine; });
        return result;
    }

    const CheckpointPlan plan = generator.plan(analysis);
    result.buffers = get_buffer_usage(analysis, plan.read_by_adjoint(), request.buffers.size());
    result.race_check_bytes = race_check_bytes(analysis);
    result.backward = finish(generator.write_entry(analysis, plan));
    const BackwardSlice saved(analysis, nullptr, plan.saved(),
                              [&](const Op& op) { return analysis.alias_classes.must_be_saved(op); });
    if (const Frame* frame = plan.frame(nullptr)) {
        result.thread_bytes = frame->bytes;
        result.max_frame_bytes = plan.get_max_loop_frame_bytes();
        if (saved.given.empty()) {
            result.recorder = finish(write_recording(analysis, request, plan, &saved));
            note_reads(analysis, saved, result.buffers);
        }
    }
    result.is_repeatable = llvm::all_of(saved.given, [&](Value value) { return primal.fn.defined_by(value, Routine); });
    result.forward = finish(saved.given.empty() ? write_forward(analysis, request)
                                                : write_recording(analysis, request, plan, nullptr));
    return result;
}

Request get_default_request(const Function& entry) {
    Request request{.grid_rank = get_default_specialization(entry).grid_rank};
    for (const ArrayArgument& array : get_array_arguments(entry)) {
        const auto group = static_cast<uint32_t>(request.buffers.size());
        const std::span<const ScalarField> parts = array.type.element().scalars();
        const bool is_direct = !is_fabric(array.type.array_kind());
        const bool has_floats = llvm::any_of(parts, [](const ScalarField& part) { return is_float(part.type); });
        request.buffers.push_back({group, is_direct && has_floats, is_direct});
        request.buffers.push_back({group + 1});
        const bool has_inner =
            !is_direct || llvm::any_of(parts, [](const ScalarField& part) { return part.type == Scalar::Ptr; });
        request.buffers.push_back({group + 2, has_inner && holds_floats(array.type)});
    }
    const auto objects = static_cast<uint32_t>(request.buffers.size());
    request.buffers.insert(request.buffers.end(), {{objects}, {objects + 1}, {objects + 2, true}});
    return request;
}

}  // namespace weft::ir::autodiff
