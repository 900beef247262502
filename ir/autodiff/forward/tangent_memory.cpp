// The forward-mode rules of pointers, loads, stores, atomics and matrix multiplications.
#include <fmt/core.h>

#include "ir/autodiff/forward/linear_sum.h"
#include "ir/autodiff/forward/tangent_writer.h"
#include "ir/autodiff/partials.h"
#include "ir/core/arrays.h"
#include "ir/core/tile_ops.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir::autodiff {

using enum Opcode;

namespace {

bool is_extremum(const Op& op) {
    return op.code == Atomic && (op.atomic == AtomicOp::Min || op.atomic == AtomicOp::Max);
}

}  // namespace

bool TangentWriter::needs_final_value(const Analysis& analysis, const Op& access) {
    if (!is_extremum(access) || !analysis.activity.has_adjoint(access)) return false;
    const AliasClass& memory = analysis.alias_classes.get_class(access.operands[0]);
    const bool is_tile = tiles::get_underlying_tile(analysis.fn, access.operands[0]) != nullptr;
    if (!is_tile && (memory.is_local || analysis.sharing(access) == Sharing::Owned)) return false;
    const auto is_other_use = [&](const Op* op) { return !is_extremum(*op) && analysis.activity.has_adjoint(*op); };
    const auto is_inner = [](size_t buffer) { return BufferKind(buffer % buffers_per_array) == BufferKind::Inner; };
    if (!is_tile && llvm::none_of(memory.accesses, is_other_use) && llvm::none_of(memory.buffers, is_inner))
        return true;
    throw CompileError(
        Diagnostic{.location = access.location,
                   .message = fmt::format("this atomic_{} has no forward-mode derivative", name_of(access.atomic))}
            .note("its tangent would depend on the order of threads")
            .help("apply it to an array argument that the kernel does not otherwise use"));
}

void TangentWriter::bind_array(ValueList array, llvm::ArrayRef<TypedValue> tangents, const TypedValue* final_values) {
    llvm::SmallVector<const TypedValue*> shadows(llvm::make_pointer_range(tangents));
    shadows.push_back(final_values);
    const int rank = tangents.front().type.rank();
    for (const TypedValue* shadow : shadows) {
        companions_[array[0].id].push_back(shadow ? shadow->scalars[0] : b.zero(Scalar::Ptr));
        // The parameters of the original kernel come first, in the same order.
        for (int index = 1 + rank; index <= 2 * rank; ++index) {
            const Value stride =
                b.function().body.params[llvm::find(source.body.params, array[index]) - source.body.params.begin()];
            strides_[stride.id].push_back(shadow ? shadow->scalars[index] : stride);
        }
    }
    companions_[array[0].id].push_back(b.boolean(true));
}

void TangentWriter::bind_tables(TypedValue addresses, std::vector<TypedValue> tables) {
    addresses_ = std::move(addresses);
    tables_ = std::move(tables);
}

/// A slice multiplies an array's stride by its step.
Value TangentWriter::get_shadow_stride(Value stride, size_t index) {
    if (const Op* scaled = b.function().defined_by(stride, Mul))
        return b.mul(get_shadow_stride(scaled->operands[0], index), scaled->operands[1]);
    const auto found = strides_.find(stride.id);
    return found == strides_.end() ? stride : found->second[index];
}

Values TangentWriter::look_up_shadow(Value pointer) {
    const auto load_entry = [&](const TypedValue& table, Value index, Scalar type) {
        return load(b, b.element(table.scalars[0], index, b.i32(table.type.element().size())), type).value();
    };
    const auto load_key = [&](Value index) { return load_entry(addresses_, index, Scalar::U64); };
    const Value address = b.bitcast(pointer, Scalar::U64);
    const Value index = emit_binary_search(b, extent(addresses_, 0), address, load_key);
    Values shadow;
    for (const TypedValue& table : tables_) shadow.push_back(load_entry(table, index, Scalar::Ptr));
    shadow.append({b.zero(Scalar::Ptr), b.eq(load_key(index), address)});
    return shadow;
}

Values TangentWriter::derive_shadow(const Op& op, Value pointer) {
    Values shadow;
    switch (op.code) {
        case ElementPtr:
            shadow = get_shadow(op.operands[0]);
            for (size_t index = 0; index < get_presence_index(); ++index) {
                if (b.function().constant(shadow[index])) continue;
                shadow[index] =
                    b.element(shadow[index], map(op.operands[1]), get_shadow_stride(map(op.operands[2]), index));
            }
            break;
        case Select:
            for (const auto [yes, no] : llvm::zip_equal(get_shadow(op.operands[1]), get_shadow(op.operands[2])))
                shadow.push_back(b.select(map(op.operands[0]), yes, no));
            break;
        case Load: return tables_.empty() ? shadow : look_up_shadow(map(pointer));
        case Alloca:
        case Tile:
            while (shadow.size() < direction_count_) {
                Op tangents = remap_operands(op);
                tangents.flags &= ~OpFlag::Uninitialized;
                if (op.code == Tile) tangents.text = "the tangent of " + op.text;
                shadow.push_back(b.emit(std::move(tangents), Scalar::Ptr)[0]);
            }
            shadow.append({b.zero(Scalar::Ptr), b.boolean(true)});
            break;
        default: break;
    }
    return shadow;
}

void TangentWriter::write_access_tangents(const Op& op) {
    if (!analysis_.activity.has_adjoint(op)) return;
    const Values shadow = get_shadow(op.operands[0]);
    const Value is_present = shadow[get_presence_index()];
    if (is_present == b.boolean(false)) return;
    if (is_extremum(op)) return b.if_then(is_present, [&] { write_extremum_tangents(op, shadow); });

    // An overwritten float needs its tangent overwritten even if the new one is zero.
    llvm::SmallVector<ScalarField, 4> fields;
    Values accessed;
    for (const auto [n, field] : llvm::enumerate(get_accessed_fields(source, op))) {
        const Value old = op.code == Load ? op.results[n] : op.operands[n + 1];
        if (!(op.code == Load || is_sum(op) ? analysis_.activity.is_active(old) : is_float(field.type))) continue;
        fields.push_back(field);
        accessed.push_back(old);
    }
    if (fields.empty()) return;
    for (size_t direction = 0; direction < direction_count_; ++direction) {
        Values tangents;
        for (const auto [old, field] : llvm::zip_equal(accessed, fields))
            tangents.push_back(materialize(b, op.code == Load ? Value{} : get_tangent(old, direction), field.type));
        const auto access = [&]() -> Values {
            if (op.code == Load) return b.load(shadow[direction], fields);
            op.code == Store ? b.store(shadow[direction], fields, tangents)
                             : void(b.atomic(op.atomic, shadow[direction], fields, tangents));
            return {};
        };
        const auto skip = [&] { return op.code == Load ? tangents : Values{}; };
        const Values loaded = is_present == b.boolean(true) ? access() : b.if_else(is_present, access, skip);
        for (const auto [old, tangent] : llvm::zip(accessed, loaded)) {
            companions_[old.id].resize(direction_count_);
            companions_[old.id][direction] = b.convert(tangent, get_derivative_type(b.type(tangent)));
        }
    }
}

void TangentWriter::write_extremum_tangents(const Op& op, ValueList shadow) {
    const bool is_contended = needs_final_value(analysis_, op);
    for (const auto [n, field] : llvm::enumerate(get_accessed_fields(source, op))) {
        const Value candidate = map(op.operands[n + 1]), old = map(op.results[n]);
        const Value wins = is_contended ? b.eq(candidate, b.load(shadow[get_final_index()], {&field, 1})[0])
                                        : b.ne(b.apply(get_arithmetic_opcode(op.atomic), {old, candidate}), old);
        b.if_then(wins, [&] {
            for (size_t direction = 0; direction < direction_count_; ++direction) {
                b.store(shadow[direction], {&field, 1},
                        materialize(b, get_tangent(op.operands[n + 1], direction), field.type));
            }
        });
    }
}

void TangentWriter::write_matmul_tangents(const Op& op) {
    const tiles::MatMulOp product = tiles::MatMulOp::of(source, op);
    if (!is_float(product.out.type)) return;
    const auto with_data = [](tiles::MatrixView matrix, Value data) { return matrix.data = data, matrix; };
    const auto get_tile = [&](const tiles::MatrixView& matrix) {
        return tiles::get_underlying_tile(source, matrix.data);
    };
    const bool may_alias = llvm::any_of(std::array{product.left, product.right}, [&](const tiles::MatrixView& matrix) {
        return !get_tile(matrix) || !get_tile(product.out) || get_tile(matrix) == get_tile(product.out);
    });
    for (size_t direction = 0; direction < direction_count_; ++direction) {
        const auto primal = [&](const tiles::MatrixView& matrix) { return with_data(matrix, map(matrix.data)); };
        const auto tangent = [&](const tiles::MatrixView& matrix) {
            return with_data(matrix, get_shadow(matrix.data)[direction]);
        };
        const tiles::MatrixView out = tangent(product.out);
        tiles::MatMulOp term = product;
        term.out = out;
        if (may_alias) {
            const int size = size_of(out.type);
            const auto storage =
                tiles::TileStorage::of(out.type, product.rows * product.columns, "the tangent of a product");
            term.out = {storage.allocate(b), out.type, product.columns * size, size};
            term.accumulates = false;
        }
        term.left = tangent(product.left), term.right = primal(product.right);
        term.emit(b);
        term.left = primal(product.left), term.right = tangent(product.right), term.accumulates = true;
        term.emit(b);
        if (!may_alias) continue;
        tiles::emit_for_all(b, {b.i32(product.rows), b.i32(product.columns)}, [&](ValueList at) {
            Value sum = load(b, term.out.at(b, at[0], at[1]), out.type).value();
            if (product.accumulates) sum = b.add(sum, load(b, out.at(b, at[0], at[1]), out.type).value());
            store(b, out.at(b, at[0], at[1]), make_scalar_value(b, sum));
        });
    }
}

}  // namespace weft::ir::autodiff
