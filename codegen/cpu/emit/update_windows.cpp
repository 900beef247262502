#include "codegen/cpu/emit/update_windows.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/VectorUtils.h>

#include <ranges>

#include "codegen/cpu/emit/arithmetic.h"
#include "codegen/cpu/emit/emitter.h"
#include "ir/analysis/ranges.h"
#include "ir/core/constant_fold.h"

namespace weft::cpu {

void UpdateWindows::find_windows(const ir::Region& region) {
    const ir::Function& fn = analyses_.fn;
    // By the ids of the row's address and of the index without its constant addend. One region has one mask.
    llvm::MapVector<std::pair<uint32_t, uint32_t>, Window> candidates;
    for (const ir::Op* op : region.ops) {
        for (const ir::Region& inner : op->regions) find_windows(inner);
        if (op->mode != ir::AtomicMode::Deferred || op->offsets.size() != 1 || op->offsets[0] != 0) continue;
        const ir::Op* element = fn.defined_by(op->operands[0], ir::Opcode::ElementPtr);
        const LaneShape shape = analyses_.lanes.shape(op->operands[0]);
        const int size = size_of(fn.type(op->result()));
        if (!element || shape != LaneShape::make_affine(size) || !emitter_.is_uniform(element->operands[0]) ||
            fn.constant(element->operands[2]) != ir::Constant::of_int(ir::Scalar::I32, size))
            continue;
        const ir::Op* check = fn.defined_by(element->operands[1], ir::Opcode::BoundsCheck);
        const auto [index, addend] = split_constant_addend(fn, check ? check->operands[0] : element->operands[1]);
        if (std::abs(addend) <= b.width)
            candidates[{element->operands[0].id, index.id}].updates.emplace_back(op, addend);
    }
    for (Window& window : llvm::make_second_range(candidates)) {
        const auto [lowest, highest] = std::ranges::minmax(window.updates | std::views::values);
        if (lowest == highest || highest - lowest >= b.width) continue;
        for (auto& [op, distance] : windows_.emplace_back(window).updates) {
            distance -= lowest;
            window_of_update_[op] = &windows_.back();
        }
    }
}

bool UpdateWindows::try_emit(const ir::Op& atomic) {
    if (!std::exchange(is_analyzed_, true) && b.processor.has_fma) find_windows(analyses_.fn.body);
    Window* window = window_of_update_.lookup(&atomic);
    if (window && window->updates.back().first == &atomic) emit_window(*window);
    return window != nullptr;
}

void UpdateWindows::emit_window(Window& window) {
    const ir::Op& lowest = *std::ranges::find(window.updates, 0, &std::pair<const ir::Op*, int>::second)->first;
    const ir::Scalar type = analyses_.fn.type(lowest.result());
    llvm::Value* const mask = emitter_.get_mask();
    auto* const identities = llvm::cast<llvm::Constant>(b.splat(b.constant(get_atomic_identity(lowest.atomic, type))));
    llvm::Constant* const no_lanes = llvm::Constant::getNullValue(mask->getType());
    window.address = b.variable(b.getPtrTy(), llvm::ConstantPointerNull::get(b.getPtrTy()));
    window.values = b.variable(identities->getType(), identities);
    window.mask = b.variable(mask->getType(), no_lanes);

    llvm::Value* address = emitter_.get_emitted_value(lowest.operands[0]);
    const auto restart = [&] {
        flush(window);
        b.CreateStore(identities, window.values);
        b.CreateStore(no_lanes, window.mask);
    };
    b.if_then(b.CreateICmpNE(b.CreateLoad(b.getPtrTy(), window.address), address), restart,
              SimdBuilder::BranchWeight::Unlikely);

    std::array<llvm::Value*, 2> values{b.CreateLoad(identities->getType(), window.values), identities};
    std::array<llvm::Value*, 2> masks{b.CreateLoad(mask->getType(), window.mask), no_lanes};
    for (const auto& [op, distance] : window.updates) {
        llvm::Value* operands = b.select(mask, emitter_.get_vector(op->operands[1]), identities);
        for (int half = 0; half < (distance == 0 ? 1 : 2); ++half) {
            // Both halves take their lanes from one rotation.
            const auto shift = [&](llvm::Value* vector, llvm::Value* fill) {
                llvm::SmallVector<int, 32> rotation, selection;
                for (int lane = 0; lane < b.width; ++lane) {
                    rotation.push_back((lane + b.width - distance) % b.width);
                    selection.push_back((lane < distance) == (half == 1) ? lane : lane + b.width);
                }
                return b.CreateShuffleVector(b.CreateFreeze(b.CreateShuffleVector(vector, rotation)), fill, selection);
            };
            values[half] = emit_arithmetic(b, get_arithmetic_opcode(lowest.atomic), type, type,
                                           {values[half], shift(operands, identities)});
            masks[half] = b.CreateOr(masks[half], shift(mask, no_lanes));
        }
    }
    apply(lowest, address, values[0], masks[0]);
    b.CreateStore(b.at(address, b.width * size_of(type)), window.address);
    b.CreateStore(values[1], window.values);
    b.CreateStore(masks[1], window.mask);
}

void UpdateWindows::apply(const ir::Op& atomic, llvm::Value* address, llvm::Value* values, llvm::Value* mask) {
    const ir::Scalar type = analyses_.fn.type(atomic.result());
    const FieldLayout field{b.scalar_type(type), 0};
    update_contiguous(b, address, size_of(type), field, mask, [&](llvm::Value* old, size_t) {
        return emit_arithmetic(b, get_arithmetic_opcode(atomic.atomic), type, type, {old, values});
    });
}

void UpdateWindows::flush(const Window& window) {
    const auto load = [&](llvm::AllocaInst* variable) { return b.CreateLoad(variable->getAllocatedType(), variable); };
    llvm::Value* mask = load(window.mask);
    b.if_then(b.any(mask), [&] { apply(*window.updates[0].first, load(window.address), load(window.values), mask); });
}

void UpdateWindows::flush_all() {
    for (const Window& window : windows_) {
        if (window.address) flush(window);
    }
}

}  // namespace weft::cpu
