#include "ir/core/tile_ops.h"

#include <llvm/ADT/DenseSet.h>

namespace weft::ir::tiles {
namespace {

using enum Opcode;
using Types = llvm::ArrayRef<Scalar>;

constexpr size_t storage_constant_count = 3, matmul_constant_count = 4, matrix_operands = 4;

int get_integer(const Function& fn, Value constant) { return static_cast<int>(fn.constant(constant)->as_int()); }

bool are_integer_constants(const Function& fn, ValueList values) {
    return llvm::all_of(values, [&](Value value) { return fn.type(value) == Scalar::I32 && fn.constant(value); });
}

bool is_valid_matmul(const Function& fn, ValueList in) {
    if (in.size() != matmul_constant_count + 3 * matrix_operands ||
        !are_integer_constants(fn, in.take_front(matmul_constant_count)))
        return false;
    for (in = in.drop_front(matmul_constant_count); !in.empty(); in = in.drop_front(matrix_operands)) {
        if (fn.type(in[0]) != Scalar::Ptr || !is_float(fn.type(in[1])) || !are_integer_constants(fn, in.slice(2, 2)))
            return false;
    }
    return true;
}

bool is_valid_for_all(const Function& fn, const Op& op) {
    if (op.regions.size() != 2 || op.operands.size() <= op.results.size()) return false;
    const auto terms = fn.types(op.results);
    auto pair = terms;
    pair.append(terms);
    const llvm::SmallVector<Scalar, 4> indices(get_extents(op).size(), Scalar::I32);
    return fn.types(get_extents(op)) == indices && fn.types(get_identities(op)) == terms &&
           fn.types(op.regions[0].params) == indices && fn.types(op.regions[0].yields) == terms &&
           fn.types(op.regions[1].params) == pair && fn.types(op.regions[1].yields) == terms;
}

}  // namespace

const Op* find_collective(const Op& op) {
    if (is_collective(op.code)) return &op;
    for (const Region& region : op.regions) {
        for (const Op* inner : region.ops) {
            if (const Op* found = find_collective(*inner)) return found;
        }
    }
    return nullptr;
}

bool is_well_formed(const Function& fn, const Op& op) {
    if (op.callee) return false;
    if (op.code == ForAll) return is_valid_for_all(fn, op);
    if (!op.regions.empty()) return false;
    const ValueList in = op.operands;
    const auto returns = [&](Types expected) { return Types(fn.types(op.results)) == expected; };
    switch (op.code) {
        case Tile:
            return in.size() == storage_constant_count + op.offsets.size() &&
                   are_integer_constants(fn, in.take_front(storage_constant_count)) && returns(Scalar::Ptr);
        case AsyncCommit:
        case AsyncWait:
        case Barrier: return in.empty() && returns({});
        case MatMul: return is_valid_matmul(fn, in) && returns({});
        case Shuffle: return in.size() == 2 && are_integer_constants(fn, in[1]) && returns(fn.type(in[0]));
        case WarpMatMul: {
            if (in.empty() || !is_half(fn.type(in[0]))) return false;
            llvm::SmallVector<Scalar, 4> expected(6, Scalar::U32);
            expected.append(4, Scalar::F32);
            return fn.types(in.drop_front()) == expected && returns(Types(expected).take_back(4));
        }
        case LoadMatrix:
            return in.size() == 1 && fn.type(in[0]) == Scalar::Ptr &&
                   returns(llvm::SmallVector<Scalar, 4>(4, Scalar::U32));
        case AsyncCopy: return Types(fn.types(in)).equals({Scalar::Ptr, Scalar::Ptr, Scalar::Bool}) && returns({});
        case SetLaneBase: return in.size() == 1 && fn.type(in[0]) == Scalar::I32 && returns({});
        default: return in.size() == 1 && are_integer_constants(fn, in) && returns(Scalar::I32);
    }
}

Value emit_lane_id(Builder& b, int lanes) {
    return lanes == 1 ? b.i32(0) : b.emit({.code = LaneId, .operands = {b.i32(lanes)}}, Scalar::I32)[0];
}

Value emit_active_lane_count(Builder& b, int lanes) {
    return lanes == 1 ? b.i32(1) : b.emit({.code = ActiveLaneCount, .operands = {b.i32(lanes)}}, Scalar::I32)[0];
}

void emit_barrier(Builder& b) { b.emit({.code = Barrier}, {}); }

Value emit_shuffle(Builder& b, Value value, int distance) {
    return b.emit({.code = Shuffle, .operands = {value, b.i32(distance)}}, b.type(value))[0];
}

TileStorage TileStorage::of(const Function& fn, const Op& tile) {
    const ValueList in = tile.operands;
    TileStorage storage{
        get_integer(fn, in[0]), get_integer(fn, in[1]), {}, tile.text, get_integer(fn, in[offset_operand])};
    for (const auto [zero, offset] : llvm::zip(in.drop_front(storage_constant_count), tile.offsets))
        storage.scalars.push_back({fn.type(zero), offset});
    return storage;
}

TileStorage TileStorage::of(const Type& element, int count, std::string label) {
    return {count, element.size(), {element.scalars().begin(), element.scalars().end()}, std::move(label)};
}

Value TileStorage::allocate(Builder& b, uint32_t immediate) const {
    Op op{
        .code = Tile, .immediate = immediate, .operands = {b.i32(count), b.i32(element_size), b.i32(0)}, .text = label};
    for (const ScalarField& part : scalars) {
        op.operands.push_back(b.zero(part.type));
        op.offsets.push_back(part.offset);
    }
    return b.emit(std::move(op), Scalar::Ptr)[0];
}

void TileStorage::copy(Builder& b, Value to, Value from) const {
    emit_for_all(b, b.i32(count), [&](ValueList at) {
        const Values values = b.load(element(b, from, at[0]), scalars);
        b.store(element(b, to, at[0]), scalars, values);
    });
}

void TileStorage::clear(Builder& b, Value tile) const {
    Values zeros;
    for (const ScalarField& part : scalars) zeros.push_back(b.zero(part.type));
    emit_for_all(b, b.i32(count), [&](ValueList at) { b.store(element(b, tile, at[0]), scalars, zeros); });
}

const Op* get_underlying_tile(const Function& fn, Value pointer) {
    while (const Op* step = fn.defined_by(pointer, ElementPtr)) pointer = step->operands[0];
    return fn.defined_by(pointer, Tile);
}

const Op* get_written_tile(const Function& fn, const Op& op) {
    if (op.code == MatMul) return get_underlying_tile(fn, MatMulOp::of(fn, op).out.data);
    return op.code == Store || op.code == Atomic ? get_underlying_tile(fn, op.operands[0]) : nullptr;
}

void emit_for_all(Builder& b, ValueList extents, ForAllBody body) {
    const auto no_terms = [&](ValueList at) {
        body(at);
        return Values{};
    };
    emit_reduce_all(b, extents, {}, no_terms, [](ValueList, ValueList) { return Values{}; });
}

Values emit_reduce_all(Builder& b, ValueList extents, ValueList identities, ReductionBody body,
                       ReductionCombiner combine) {
    // An axis of extent 1 would waste the lanes of a vector and prevent loop fusion.
    Op op{.code = ForAll};
    llvm::copy_if(extents, std::back_inserter(op.operands), [&](Value extent) { return extent != b.i32(1); });
    if (op.operands.empty()) op.operands = {b.i32(1)};
    op.regions.push_back(b.region(b.function().types(op.operands), [&](ValueList params) {
        Values at;
        for (const Value extent : extents) at.push_back(extent == b.i32(1) ? b.i32(0) : params.consume_front());
        return body(at);
    }));
    const auto terms = b.function().types(identities);
    auto pair = terms;
    pair.append(terms);
    op.regions.push_back(b.region(
        pair, [&](ValueList both) { return combine(both.take_front(terms.size()), both.take_back(terms.size())); }));
    llvm::append_range(op.operands, identities);
    return b.emit(std::move(op), terms);
}

Values get_captured_values(const Function& fn, const Op& op) {
    llvm::SmallDenseSet<uint32_t, 32> seen;
    Values captured;
    const auto use = [&](ValueList values) {
        for (const Value value : values) {
            if (!fn.constant(value) && seen.insert(value.id).second) captured.push_back(value);
        }
    };
    const auto define = [&](ValueList values) {
        for (const Value value : values) seen.insert(value.id);
    };
    const auto visit = [&](const auto& self, const Op& user) -> void {
        use(user.operands);
        for (const Region& region : user.regions) {
            define(region.params);
            for (const Op* inner : region.ops) self(self, *inner);
            use(region.yields);
        }
        define(user.results);
    };
    visit(visit, op);
    return captured;
}

std::optional<InjectiveAddress> InjectiveAddress::of(const Function& fn, const Op& loop, Value address) {
    const Values& indices = loop.regions[0].params;
    InjectiveAddress found{.strides = llvm::SmallVector<int64_t, 4>(indices.size())};
    for (const Op* step; (step = fn.defined_by(address, ElementPtr)); address = step->operands[0]) {
        const size_t axis = llvm::find(indices, step->operands[1]) - indices.begin();
        if (axis == indices.size() || !fn.constant(step->operands[2])) break;
        found.strides[axis] += get_integer(fn, step->operands[2]);
    }
    found.base = address;
    const bool is_single = fn.constant(loop.operands[0]) == Constant{Scalar::I32, 1} && indices.size() == 1;
    if (!is_single && llvm::is_contained(found.strides, 0)) return std::nullopt;
    return llvm::is_contained(get_captured_values(fn, loop), address) ? std::optional(found) : std::nullopt;
}

Value MatrixView::at(Builder& b, Value row, Value column) const {
    return b.element(b.element(data, row, b.i32(row_stride)), column, b.i32(column_stride));
}

MatMulOp MatMulOp::of(const Function& fn, const Op& op) {
    ValueList in = op.operands;
    MatMulOp product{get_integer(fn, in[0]), get_integer(fn, in[1]), get_integer(fn, in[2]),
                     get_integer(fn, in[3]) != 0};
    in = in.drop_front(matmul_constant_count);
    for (MatrixView* matrix : {&product.left, &product.right, &product.out}) {
        *matrix = {in[0], fn.type(in[1]), get_integer(fn, in[2]), get_integer(fn, in[3])};
        in = in.drop_front(matrix_operands);
    }
    return product;
}

void MatMulOp::emit(Builder& b) const {
    Op op{.code = MatMul, .operands = {b.i32(rows), b.i32(columns), b.i32(depth), b.i32(accumulates)}};
    for (const MatrixView& matrix : {left, right, out})
        op.operands.append({matrix.data, b.zero(matrix.type), b.i32(matrix.row_stride), b.i32(matrix.column_stride)});
    b.emit(std::move(op), {});
}

}  // namespace weft::ir::tiles
