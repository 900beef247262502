#include "ir/autodiff/workspace.h"

namespace weft::ir::autodiff {

const Type& WorkspaceTerms::type() {
    static const Type workspace =
        Type::structure("Workspace", {{"saved", Type::array(Scalar::U8, 2)},
                                      {"frames", Type::array(Scalar::U8, 2)},
                                      {"deepest", Type::array(Scalar::I64, 1)},
                                      {"total", Type::array(Scalar::I64, 1)},
                                      {"claims", Type::array(Scalar::U64, 1)},
                                      {"ranges", Type::array(Type::vector(Scalar::U64, 2), 1)},
                                      {"grid", Type::vector(Scalar::I32, max_rank)},
                                      {"epoch", Scalar::U32},
                                      {"unknown_zero", Scalar::F32}});
    return workspace;
}

WorkspaceTerms::WorkspaceTerms(ValueList parameters) {
    const TypedValue whole{type(), Values(parameters.take_back(type().scalars().size()))};
    const Field* field = type().fields().data();
    for (TypedValue* term : {&saved, &frames, &max_thread_bytes, &total, &race_records, &ranges, &grid})
        *term = whole.field(*field++);
    for (Value* value : {&epoch, &opaque_zero}) *value = whole.field(*field++).value();
}

std::pair<Value, Value> WorkspaceTerms::thread(Builder& b, int grid_rank) const {
    Value first = b.i32(0);
    for (int axis = 1; axis < grid_rank; ++axis) first = b.mul(b.add(first, b.tid(axis - 1)), grid.scalars[axis]);
    return {first, b.tid(grid_rank - 1)};
}

}  // namespace weft::ir::autodiff
