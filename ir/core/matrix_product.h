#pragma once

#include "ir/core/builder.h"

namespace weft::ir {

/// The scalars of a row-major matrix.
struct MatrixValue {
    size_t row_count = 0;
    Values scalars;

    size_t get_column_count() const { return scalars.size() / row_count; }
    MatrixValue transpose() const;
};

/// A typed view of a `MatrixProduct`.
struct MatrixProductOp {
    const Op& op;

    size_t get_row_count() const { return op.immediate; }
    size_t get_column_count() const { return op.results.size() / get_row_count(); }
    /// The number of terms in each result.
    size_t get_depth() const { return op.operands.size() / (get_row_count() + get_column_count()); }
    ValueList get_left() const { return ValueList(op.operands).take_front(get_row_count() * get_depth()); }
    ValueList get_right() const { return ValueList(op.operands).take_back(get_depth() * get_column_count()); }

    bool is_well_formed(const Function& fn) const;
};

MatrixValue emit_matrix_product(Builder& b, const MatrixValue& left, const MatrixValue& right,
                                OpFlag flags = OpFlag::None);

}  // namespace weft::ir
