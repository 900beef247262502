#include "ir/core/matrix_product.h"

namespace weft::ir {

MatrixValue MatrixValue::transpose() const {
    const size_t column_count = get_column_count();
    MatrixValue result{column_count};
    for (size_t n = 0; n < scalars.size(); ++n)
        result.scalars.push_back(scalars[n % row_count * column_count + n / row_count]);
    return result;
}

bool MatrixProductOp::is_well_formed(const Function& fn) const {
    if (get_row_count() == 0 || op.results.empty() || op.results.size() % get_row_count() != 0) return false;
    if (op.operands.empty() || op.operands.size() % (get_row_count() + get_column_count()) != 0) return false;
    const Scalar type = fn.type(op.result());
    const auto has_type = [&](Value value) { return fn.type(value) == type; };
    const bool is_accepted = is_float(type) ? !is_half(type) : is_integer(type) && op.flags == OpFlag::None;
    return is_accepted && llvm::all_of(op.operands, has_type) && llvm::all_of(op.results, has_type);
}

MatrixValue emit_matrix_product(Builder& b, const MatrixValue& left, const MatrixValue& right, OpFlag flags) {
    Op op{.code = Opcode::MatrixProduct,
          .flags = flags,
          .immediate = static_cast<uint32_t>(left.row_count),
          .operands = left.scalars};
    op.operands.append(right.scalars);
    const std::vector types(left.row_count * right.get_column_count(), b.type(left.scalars[0]));
    return {left.row_count, b.emit(std::move(op), types)};
}

}  // namespace weft::ir
