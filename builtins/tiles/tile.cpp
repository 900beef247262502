#include "builtins/tiles/tile.h"

#include <fmt/core.h>

#include "ir/core/tile_ops.h"

namespace weft::builtins::tiles {
namespace {

using ir::Scalar;
using ir::Type;
using ir::TypedValue;
using ir::Value;
using ir::ValueList;
using ir::Values;

/// Keeps every offset within an i32. Each device has a lower limit for all of a block's tiles.
constexpr int64_t max_bytes = 1 << 30;

Shape dense_strides(const Type& element, const Shape& shape) {
    Shape strides(shape.size());
    int stride = element.size();
    for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
    return strides;
}

bool holds_tile(const Type& type) {
    return type.is(Type::Kind::Tile) ||
           llvm::any_of(type.fields(), [](const auto& each) { return holds_tile(each.type); });
}

}  // namespace

Tile::Tile(const Context& in, const TypedValue& term) : Tile(in, term.value(), term.type.element()) {
    llvm::append_range(shape, term.type.shape());
    llvm::append_range(strides, term.type.tile_strides());
    per_lane = term.type.is_per_lane();
}

Type get_stack_type(const Type& element, int capacity) {
    return Type::structure(fmt::format("TileStack[{}, {}]", element.name(), capacity),
                           {{" items", Type::tile(element, {{capacity}}, {{element.size()}}, false)},
                            {" count", Type::tile(Scalar::I32, {{1}}, {{size_of(Scalar::I32)}}, false)}});
}

Tile Tile::allocate(const Context& context, const Type& element, const Shape& shape) {
    const auto reject = [&](std::string message) { throw ir::CompileError(context.b.location, std::move(message)); };
    if (context.block_dim == 0) reject("a tile can be created only in a kernel");
    if (element.scalars().empty() || holds_tile(element)) reject(fmt::format("a tile cannot hold {}", element.name()));
    int64_t bytes = element.size();
    for (const int extent : shape) {
        bytes *= extent;
        if (bytes > max_bytes) reject(fmt::format("the tile is larger than the limit of {} bytes", max_bytes));
    }
    Tile tile = Tile(context, {}, element).reshaped(shape);
    tile.data = ir::tiles::TileStorage::of(element, tile.count(), tile.name()).allocate(context.b);
    return tile;
}

Tile Tile::generate(const Context& context, const Shape& shape, ElementGenerator generator, bool per_lane) {
    ir::Builder& b = context.b;
    // The tile is allocated before the loop that fills it, so a discarded region infers its element type.
    Type element;
    b.region(llvm::SmallVector<Scalar, 4>(shape.size(), Scalar::I32), [&](ValueList at) {
        element = generator(at).type;
        return Values{};
    });
    Tile tile = allocate(context, element, shape);
    tile.per_lane = per_lane;
    const Value live = tile.get_active_extents().back();
    tile.fill([&](ValueList at) {
        return per_lane ? evaluate_or_zero(b, b.lt(at.back(), live), element, [&] { return generator(at); })
                        : generator(at);
    });
    return tile;
}

Tile Tile::single(const Context& context, const TypedValue& value) {
    // A per-lane store lets `eliminate_redundant_loads` forward the value to the ops that extract it.
    Tile tile = allocate(context, value.type, {1});
    tile.set(context.b.i32(0), value);
    return tile;
}

TypedValue Tile::term() const { return {Type::tile(element, shape, strides, per_lane), {data}}; }

int Tile::count() const {
    int product = 1;
    for (const int extent : shape) product *= extent;
    return product;
}

bool Tile::is_dense() const {
    const Shape dense = dense_strides(element, shape);
    for (size_t axis = 0; axis < rank(); ++axis) {
        if (shape[axis] > 1 && strides[axis] != dense[axis]) return false;
    }
    return true;
}

bool Tile::has_repeated_elements() const {
    return llvm::any_of(llvm::zip(shape, strides),
                        [](const auto& axis) { return std::get<0>(axis) > 1 && std::get<1>(axis) == 0; });
}

Values Tile::get_active_extents() const {
    Values extents;
    for (const int extent : shape) extents.push_back(context->b.i32(extent));
    if (per_lane) extents.back() = ir::tiles::emit_active_lane_count(context->b, context->block_dim);
    return extents;
}

Value Tile::address(ValueList at) const {
    ir::Builder& b = context->b;
    Value reached = data;
    for (const auto [index, stride] : llvm::zip(at, strides)) reached = b.element(reached, index, b.i32(stride));
    return reached;
}

TypedValue Tile::get(ValueList at) const { return ir::load(context->b, address(at), element); }
void Tile::set(ValueList at, const TypedValue& value) const { ir::store(context->b, address(at), value); }

void Tile::for_each(llvm::function_ref<void(ValueList)> body) const {
    Values extents;
    for (const int extent : shape) extents.push_back(context->b.i32(extent));
    ir::tiles::emit_for_all(context->b, extents, body);
}

void Tile::fill(ElementGenerator generator) const {
    for_each([&](ValueList at) { set(at, generator(at)); });
}

void Tile::update(llvm::function_ref<TypedValue(const TypedValue&, ValueList)> function) const {
    ir::Builder& b = context->b;
    if (!has_repeated_elements()) return fill([&](ValueList at) { return function(get(at), at); });
    Tile distinct = *this;
    for (const auto [extent, stride] : llvm::zip(distinct.shape, strides)) extent = stride == 0 ? 1 : extent;
    distinct.fill([&](ValueList at) {
        const auto step = [&](Value repetition, ValueList old) {
            Values indices(at);
            for (size_t axis = rank(); axis-- > 0;) {
                if (strides[axis] != 0) continue;
                indices[axis] = b.rem(repetition, b.i32(shape[axis]));
                repetition = b.div(repetition, b.i32(shape[axis]));
            }
            Values yields = function({element, Values(old)}, indices).scalars;
            yields.insert(yields.begin(), b.boolean(true));
            return yields;
        };
        return TypedValue{element, b.loop(b.i32(count() / distinct.count()), get(at).scalars, step)};
    });
}

void Tile::assign(const Tile& source) const {
    // The copy fuses away unless the two overlap.
    const Tile held = source.copy();
    update([&](const TypedValue&, ValueList at) { return *convert_scalars(context->b, held.get(at), element); });
}

Tile Tile::copy() const {
    Tile result = allocate(*context, element, shape);
    result.per_lane = per_lane;
    result.fill([&](ValueList at) { return get(at); });
    return result;
}

Tile Tile::selected(int axis, Value index) const {
    Tile view = narrowed(axis, index, 1);
    view.per_lane = per_lane && std::cmp_less(axis + 1, rank());
    view.shape.erase(view.shape.begin() + axis);
    view.strides.erase(view.strides.begin() + axis);
    return view;
}

Tile Tile::narrowed(int axis, Value first, int length, int step) const {
    Tile view = *this;
    view.data = context->b.element(data, first, context->b.i32(strides[axis]));
    view.per_lane &= std::cmp_less(axis + 1, rank()) || (length == shape[axis] && step == 1);
    view.shape[axis] = length;
    view.strides[axis] *= step;
    return view;
}

Tile Tile::transposed() const {
    Tile view = *this;
    view.per_lane = false;
    std::ranges::reverse(view.shape);
    std::ranges::reverse(view.strides);
    return view;
}

Tile Tile::reshaped(const Shape& to) const {
    Tile view = *this;
    view.per_lane = per_lane && to.back() == shape.back();
    view.shape = to;
    view.strides = dense_strides(element, to);
    return view;
}

std::string axis_name(std::string_view tile, size_t axis, size_t rank) {
    return rank == 1 ? fmt::format("'{}'", tile) : fmt::format("axis {} of '{}'", axis, tile);
}

Tile gather(const Tile& source, int axis, const Tile& indices, std::string_view name) {
    ir::Builder& b = source.context->b;
    if (indices.rank() != 1 || !indices.element.is(Type::Kind::Scalar) || !is_integer(indices.element.scalar())) {
        throw ir::CompileError(b.location,
                               fmt::format("indices must be a tile of integers with one axis, not {}", indices.name()));
    }
    Shape shape = source.shape;
    shape[axis] = indices.shape[0];
    return Tile::generate(*source.context, shape, [&](ValueList at) {
        Values from(at);
        from[axis] =
            b.index(indices.get(at[axis]).value(), b.i32(source.shape[axis]), axis_name(name, axis, source.rank()));
        return source.get(from);
    });
}

llvm::SmallBitVector get_additive_scalars(const Type& type) {
    llvm::SmallBitVector additive(type.scalars().size(), type.is_numeric() && type.scalar() != Scalar::Bool);
    for (const ir::Field& field : type.fields()) {
        const bool is_narrow_integer =
            field.type.is_numeric() && is_integer(field.type.scalar()) && size_of(field.type.scalar()) < 4;
        if (is_narrow_integer) continue;
        const llvm::SmallBitVector own = get_additive_scalars(field.type);
        for (const int index : own.set_bits()) additive.set(field.first_scalar + index);
    }
    return additive;
}

TypedValue apply_additive(ir::Builder& b, ir::Opcode code, llvm::ArrayRef<TypedValue> operands) {
    TypedValue result = operands.front();
    const llvm::SmallBitVector additive = get_additive_scalars(result.type);
    for (const int index : additive.set_bits()) {
        result.scalars[index] = b.apply(
            code, Values(llvm::map_range(operands, [&](const TypedValue& operand) { return operand.scalars[index]; })));
    }
    return result;
}

std::optional<TypedValue> convert_scalars(ir::Builder& b, const TypedValue& value, const Type& to) {
    if (value.type == to) return value;
    if (!value.type.is_numeric() || !to.is_numeric() || value.type.with_scalar(to.scalar()) != to) return std::nullopt;
    TypedValue result{to, {}};
    for (const Value part : value.scalars) result.scalars.push_back(b.convert(part, to.scalar()));
    return result;
}

TypedValue evaluate_or_zero(ir::Builder& b, Value condition, const Type& type, llvm::function_ref<TypedValue()> value) {
    return {
        type,
        b.if_else(condition, [&] { return value().scalars; }, [&] { return ir::make_zero_value(b, type).scalars; })};
}

}  // namespace weft::builtins::tiles
