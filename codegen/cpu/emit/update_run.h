#pragma once

#include "codegen/cpu/emit/contiguous_access.h"

namespace weft::cpu {

/// Buffers the updates of one atomic to consecutive addresses, and applies them in one pass. The adjoint of a stencil
/// updates overlapping vectors, and updating them at once would fail store-to-load forwarding each time.
class UpdateRun {
public:
    /// `op` combines values of `type`, of which each lane has `field_count` with no gaps.
    UpdateRun(SimdBuilder& builder, ir::AtomicOp op, ir::Scalar type, int field_count);

    /// Adds the updates of all lanes to the composites from `first` on. `fields` has a vector for each of their
    /// scalars.
    void append(llvm::Value* first, llvm::ArrayRef<llvm::Value*> fields) const;
    void flush() const;

private:
    SimdBuilder& b;
    ir::AtomicOp op_;
    ir::Scalar type_;
    int vector_bytes_, capacity_;
    /// The operands, the address that follows their elements, and their size in bytes.
    llvm::AllocaInst *buffer_, *end_, *size_;
};

}  // namespace weft::cpu
