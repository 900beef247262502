// What is left of the block ops once one vector runs a whole block.

#include "codegen/cpu/emit/emitter.h"
#include "ir/core/tile_ops.h"

namespace weft::cpu {

using enum ir::Opcode;

llvm::Value* Emitter::get_thread_position() {
    return first_lane_ ? b.CreateAdd(threads_.position, b.CreateLoad(b.getInt32Ty(), first_lane_)) : threads_.position;
}

void Emitter::emit_block_op(const ir::Op& op) {
    const auto last_number = [&] { return static_cast<int>(fn_.constant(op.operands.back())->bits); };
    switch (op.code) {
        case LaneId: return define(op.results, b.getInt32(0));
        case ActiveLaneCount: return define(op.results, threads_.live);
        case Extent:
            return define(op.results, load_frame_field(b.getInt32Ty(),
                                                       offsetof(WorkerFrame, grid) + last_number() * sizeof(int32_t)));
        case Tile:
            return define(op.results, b.at(load_frame_field(b.getPtrTy(), offsetof(WorkerFrame, scratch)),
                                           tile_margin + ir::tiles::TileStorage::of(fn_, op).offset));
        case SetLaneBase: b.CreateStore(get_emitted_value(op.operands[0]), first_lane_); return;
        default: {
            llvm::Value* lanes = get_vector(op.operands[0]);
            if (last_number() == 0) {
                const bool is_bool = fn_.type(op.result()) == ir::Scalar::Bool;
                return define(op.results, b.CreateExtractElement(is_bool ? b.to_i1(lanes) : lanes, uint64_t{0}));
            }
            llvm::SmallVector<int, ir::max_vector_width> sources;
            for (int lane = 0; lane < b.width; ++lane) sources.push_back(lane ^ last_number());
            return define(op.results, b.CreateShuffleVector(lanes, sources));
        }
    }
}

}  // namespace weft::cpu
