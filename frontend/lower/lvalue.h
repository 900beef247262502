#pragma once

#include "ir/core/typed_value.h"

namespace weft::frontend {

/// The storage of a value, projected step by step to a field, row, slice or component, so that a read or write of
/// `a[i].m[r, c]` touches only that.
class LValue {
public:
    using Parts = llvm::SmallVector<uint32_t, 4>;

    /// The variables must outlive the lvalue.
    static LValue of_variables(const ir::Type& type, llvm::ArrayRef<ir::Variable> variables);
    static LValue at_address(const ir::Type& type, ir::Value address);
    /// Can be projected and read, but not written.
    static LValue of_value(ir::TypedValue term);

    const ir::Type& type() const { return type_; }
    bool is_writable() const { return storage_ != Storage::Value; }

    bool is_in_memory() const { return storage_ == Storage::Memory; }
    /// How many scalars a read chooses among, by selects, after run-time indices.
    size_t candidates() const { return selector_ ? parts_->size() : 0; }
    /// Returns no value unless the lvalue is in memory with the layout of its type.
    ir::Value address(ir::Builder& b) const;

    /// Selects the scalars numbered `parts`, as a value of `type`.
    LValue project(const ir::Type& type, llvm::ArrayRef<uint32_t> parts) const;
    LValue member(const ir::Field& field) const;
    /// Like `project`, with `index * stride` added to each of `parts`. `index` is an i32 in [0, count).
    LValue project(ir::Builder& b, const ir::Type& type, llvm::ArrayRef<uint32_t> parts, ir::Value index, int count,
                   int stride) const;

    ir::TypedValue read(ir::Builder& b) const;
    void write(ir::Builder& b, ir::ValueList values) const;
    /// Applies `op` atomically. The lvalue must be in memory.
    void update(ir::Builder& b, ir::AtomicOp op, ir::ValueList values) const;

    /// Whether storing a scalar sets every component, as for a slice.
    bool accepts_fill = false;
    /// Whether it may be in an array or a tile, where several threads may update it together.
    bool is_shared = false;

private:
    enum class Storage : uint8_t { Variables, Memory, Value };

    LValue(Storage storage, const ir::Type& type) : storage_(storage), root_(type), type_(type) {}
    /// The number in the root of a part of one of the alternatives.
    uint32_t root_part(size_t alternative, size_t part) const;
    Parts root_parts() const;
    llvm::SmallVector<ir::ScalarField> memory_parts() const;
    ir::Values gather(ir::Builder& b) const;

    Storage storage_;
    llvm::ArrayRef<ir::Variable> variables_;
    /// The address, or the value's parts.
    ir::Values values_;
    ir::Type root_, type_;
    /// Absent for the whole root. After a run-time index into variables or a value, one group of parts for each
    /// alternative, of which `selector_` picks one.
    std::optional<Parts> parts_;
    size_t alternatives_ = 1;
    ir::Value selector_;
};

}  // namespace weft::frontend
