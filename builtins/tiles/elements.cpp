// Each lane's own reads and writes of a tile, and stacks.

#include <fmt/core.h>

#include "builtins/core/categories.h"
#include "builtins/tiles/tile.h"
#include "ir/core/tile_ops.h"

namespace weft::builtins {
namespace tiles {
namespace {

using ir::Scalar;
using ir::Type;
using ir::TypedValue;
using ir::Value;
using ir::ValueList;

/// The call's first argument, with the components of its elements as further axes if there are indices for them.
Tile indexed_by(const Call& c, size_t count, bool reaches_components) {
    Tile tile = get_tile(c, 0);
    const Type element = tile.element;
    const std::span<const int> inner =
        reaches_components && element.is_numeric() ? element.shape() : std::span<const int>();
    if (count < tile.rank() || count > tile.rank() + inner.size()) {
        c.fail(fmt::format("{} received {} {}, but '{}' is {} and expects {}{}", c.builtin.name, count,
                           count == 1 ? "index" : "indices", c.array_name(0), tile.name(), tile.rank(),
                           inner.empty() ? "" : fmt::format(" to {}", tile.rank() + inner.size())));
    }
    for (size_t axis = 0; tile.rank() < count; ++axis) {
        tile.element = axis + 1 < inner.size() ? Type::vector(element.scalar(), inner[1]) : element.scalar();
        tile.shape.push_back(inner[axis]);
        tile.strides.push_back(tile.element.size());
    }
    return tile;
}

/// Returns the bounds-checked address at the indices that follow the tile among the call's arguments.
Value checked_address(const Call& c, const Tile& tile) {
    ir::Values at;
    for (size_t axis = 0; axis < tile.rank(); ++axis) {
        at.push_back(c.b.index(c.term(axis + 1).value(), c.b.i32(tile.shape[axis]),
                               axis_name(c.array_name(0), axis, tile.rank()), ir::OpFlag::None));
    }
    return tile.address(at);
}

Vec extract(Call& c) {
    const Tile tile = indexed_by(c, c.inputs.size() - 1, true);
    return c.set_result(ir::load(c.b, checked_address(c, tile), tile.element));
}

Vec scatter_masked(Call& c) {
    const size_t count = c.inputs.size() - 3;
    const Tile tile = indexed_by(c, count, false);
    c.b.if_then(c.term(count + 2).value(), [&] { ir::store(c.b, checked_address(c, tile), c.term(count + 1)); });
    return {};
}

Vec scatter_add(Call& c) {
    const size_t count = c.inputs.size() - 4;
    const Tile tile = indexed_by(c, count, false);
    if (!atomic_operator("add", tile.element) && !tile.element.is(Type::Kind::Struct))
        c.fail(fmt::format("tile_scatter_add cannot update elements of type {}", tile.element.name()), c.argument(0));
    c.b.if_then(c.term(count + 2).value(),
                [&] { atomic_add_scalars(c.b, checked_address(c, tile), c.term(count + 1)); });
    return {};
}

/// A struct of two tiles, so that it can be passed to functions.
struct Stack {
    static Stack of(const Call& c) {
        const TypedValue& term = c.term(0);
        if (!term.type.is(Type::Kind::Struct) || term.type.fields().size() != 2 ||
            !term.type.name().starts_with("TileStack[")) {
            c.fail(fmt::format("{} needs a stack from wp.tile_stack, but this is {}", c.builtin.name, term.type.name()),
                   c.argument(0));
        }
        return {{c.context, term.field(term.type.fields()[0])}, {c.context, term.field(term.type.fields()[1])}};
    }

    ScalarExpr height() const { return count.number(count.context->b.i32(0)); }
    /// The store is in a collective op, so that all lanes must reach it.
    void set_height(ScalarExpr height) const {
        count.for_each([&](ValueList at) { count.set(at, height); });
    }

    Tile items, count;
};

Vec new_stack(Call& c) {
    const Shape capacity = get_shape(c, 0);
    const Type& element = *c.type_argument(1);
    const Stack stack{Tile::allocate(c.context, element, capacity), Tile::allocate(c.context, Scalar::I32, {1})};
    stack.set_height(c.i32(0));
    return c.set_result({get_stack_type(element, capacity[0]), {stack.items.data, stack.count.data}});
}

Vec push(Call& c) {
    const Stack stack = Stack::of(c);
    const TypedValue value = get_value(c, 1, stack.items.element);
    const int lanes = c.context.block_dim, capacity = stack.items.shape[0];
    const Value lane = ir::tiles::emit_lane_id(c.b, lanes);
    const Tile offers =
        Tile::generate(c.context, {lanes}, [&](ValueList) { return ir::make_zero_value(c.b, Scalar::I32); });
    offers.set(lane, c.num(2).to(Scalar::I32));
    const Tile ranks = compute_prefix_sums(offers);
    const ScalarExpr height = stack.height(), slot = height + ranks.number(lane) - 1;
    const ScalarExpr is_taken = c.num(2) & (slot < capacity);
    c.b.if_then(is_taken.value(), [&] { stack.items.set(slot.value(), value); });
    stack.set_height(min(height + ranks.number(c.b.i32(lanes - 1)), capacity));
    return select(is_taken, slot, -1);
}

Vec pop(Call& c) {
    const Stack stack = Stack::of(c);
    const ScalarExpr lane(c.context, ir::tiles::emit_lane_id(c.b, c.context.block_dim));
    const ScalarExpr height = stack.height(), slot = max(height - 1 - lane, -1);
    const TypedValue value =
        evaluate_or_zero(c.b, (slot >= 0).value(), stack.items.element, [&] { return stack.items.get(slot.value()); });
    stack.set_height(
        max(height - ScalarExpr(c.context, ir::tiles::emit_active_lane_count(c.b, c.context.block_dim)), 0));
    return c.set_result(ir::make_tuple_value({value, ir::make_scalar_value(c.b, slot.value())}));
}

constexpr Builtin elements_builtins[] = {
    {"tile_extract",
     "One element, at indices that may differ between lanes. Further indices pick a component of a vector, or a row or "
     "entry of a matrix. A negative index faults.",
     {"(a: tile, i: Index) -> Value", "(a: tile, i: Index, j: Index) -> Value",
      "(a: tile, i: Index, j: Index, k: Index) -> Value", "(a: tile, i: Index, j: Index, k: Index, l: Index) -> Value",
      "(a: tile, i: Index, j: Index, k: Index, l: Index, m: Index) -> Value",
      "(a: tile, i: Index, j: Index, k: Index, l: Index, m: Index, n: Index) -> Value"},
     extract},
    {"tile_scatter_masked",
     "Each lane that has a value writes it to an element.",
     {"(a: tile[Any], i: Index, value: Any, has_value: bool)",
      "(a: tile[Any], i: Index, j: Index, value: Any, has_value: bool)",
      "(a: tile[Any], i: Index, j: Index, k: Index, value: Any, has_value: bool)",
      "(a: tile[Any], i: Index, j: Index, k: Index, l: Index, value: Any, has_value: bool)"},
     scatter_masked},
    {"tile_scatter_add",
     "Each lane that has a value adds it to an element, always atomically.",
     {"(a: tile[Any], i: Index, value: Any, has_value: bool, atomic: bool = True)",
      "(a: tile[Any], i: Index, j: Index, value: Any, has_value: bool, atomic: bool = True)",
      "(a: tile[Any], i: Index, j: Index, k: Index, value: Any, has_value: bool, atomic: bool = True)",
      "(a: tile[Any], i: Index, j: Index, k: Index, l: Index, value: Any, has_value: bool, atomic: bool = True)"},
     scatter_add},
    {"tile_stack",
     "An empty stack that the block shares.",
     {"(capacity: int32, dtype: type[Any]) -> Value"},
     new_stack,
     Gradient::None},
    {"tile_stack_push",
     "Pushes the values of the lanes that have one, in lane order. Returns the slot, or -1 without a value or if it is "
     "full.",
     {"(s: Value, value: Any, has_value: bool) -> int32"},
     push},
    {"tile_stack_pop",
     "Returns a value and its slot to each lane, from the top down, or zero and -1 once the stack is empty.",
     {"(s: Value) -> Value"},
     pop},
    {"tile_stack_count",
     "The number of values on the stack.",
     {"(s: Value) -> int32"},
     [](Call& c) -> Vec { return Stack::of(c).height(); },
     Gradient::None},
    {"tile_stack_clear",
     "Empties the stack.",
     {"(s: Value)"},
     [](Call& c) { return Stack::of(c).set_height(c.i32(0)), Vec(); },
     Gradient::None},
};

}  // namespace
}  // namespace tiles

constexpr BuiltinCategory tile_element_category{"Elements of tiles", tiles::elements_builtins};

}  // namespace weft::builtins
