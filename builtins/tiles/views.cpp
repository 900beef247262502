// Views, which share the memory of their tile.

#include <fmt/format.h>
#include <llvm/Support/MathExtras.h>

#include "builtins/core/categories.h"
#include "builtins/tiles/tile.h"

namespace weft::builtins {
namespace tiles {
namespace {

std::string format_shape(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

/// The part of the call's first argument that has this shape and starts at the offsets of a parameter.
Tile rectangle(const Call& c, const Shape& shape, size_t offset) {
    Tile view = get_tile(c, 0);
    const std::string whole = view.name();
    ir::Values offsets = get_integers(c, offset);
    const bool fits = shape.size() == view.rank() && offsets.size() <= view.rank() &&
                      std::ranges::equal(shape, view.shape, std::less_equal());
    if (!fits) c.fail(fmt::format("{} cannot fit a shape of {} in {}", c.builtin.name, format_shape(shape), whole));
    offsets.resize(view.rank(), c.b.i32(0));
    for (size_t axis = 0; axis < view.rank(); ++axis) {
        const ScalarExpr first(c.context, offsets[axis]);
        const ScalarExpr is_inside = (first >= 0) & (first <= view.shape[axis] - shape[axis]);
        const std::string problem =
            fmt::format("at this offset, a shape of {} exceeds axis {} of {}", format_shape(shape), axis, whole);
        if (is_inside.constant() && !is_inside.constant()->bits) c.fail(problem, c.argument(offset));
        require(is_inside, problem);
        view = view.narrowed(axis, offsets[axis], shape[axis]);
    }
    return view;
}

const ir::Type& get_slice_type() {
    static const ir::Type type = ir::Type::structure(
        "slice", {{"start", ir::Scalar::I32}, {"stop", ir::Scalar::I32}, {"step", ir::Scalar::I32}});
    return type;
}

Vec make_slice(Call& c) {
    return c.set_result({get_slice_type(), {c.term(0).value(), c.term(1).value(), c.term(2).value()}});
}

/// Returns the items of the call's second argument, which is a tuple or a single item.
std::vector<ir::TypedValue> get_subscripts(const Call& c) {
    const ir::TypedValue& given = c.term(1);
    if (!given.type.is(ir::Type::Kind::Tuple)) return {given};
    std::vector<ir::TypedValue> items;
    for (const ir::Field& field : given.type.fields()) items.push_back(given.field(field));
    return items;
}

/// Narrows `axis` of `tile` as Python slices a list.
Tile apply_slice(const Call& c, const Tile& tile, int axis, const ir::TypedValue& slice) {
    std::array<int64_t, 3> bounds{};
    for (const auto [bound, value] : llvm::zip(bounds, slice.scalars)) {
        const std::optional<ir::Constant> constant = c.b.function().constant(value);
        if (!constant) c.fail("the bounds of a slice of a tile must be known at compile time", c.argument(1));
        bound = constant->as_int();
    }
    const int64_t step = bounds[2], extent = tile.shape[axis], lowest = step < 0 ? -1 : 0;
    const auto normalize = [&](int64_t bound) {
        return std::clamp(bound < 0 ? bound + extent : bound, lowest, lowest + extent);
    };
    const int64_t first = normalize(bounds[0]);
    const int length = step == 0 ? 0 : static_cast<int>(llvm::divideCeilSigned(normalize(bounds[1]) - first, step));
    if (length < 1)
        c.fail(fmt::format("slice({}) selects no element of {}", fmt::join(bounds, ", "), tile.name()), c.argument(1));
    return tile.narrowed(axis, c.b.i32(static_cast<int>(first)), length, length > 1 ? static_cast<int>(step) : 1);
}

Vec view(Call& c) {
    if (c.argument(2)) return set_tile_result(c, rectangle(c, get_shape(c, 2), 1));
    const Tile whole = get_tile(c, 0);
    const std::vector<ir::TypedValue> subscripts = get_subscripts(c);
    const auto is_slice = [](const ir::TypedValue& item) { return item.type == get_slice_type(); };
    if (subscripts.size() > whole.rank() || (subscripts.size() == whole.rank() && llvm::none_of(subscripts, is_slice)))
        c.fail(fmt::format("a view of {} must keep an axis, or have a shape argument", whole.name()), c.argument(1));
    Tile tile = whole;
    int axis = 0;
    for (const auto [number, item] : llvm::enumerate(subscripts)) {
        if (is_slice(item)) {
            tile = apply_slice(c, tile, axis++, item);
        } else if (item.type.is(ir::Type::Kind::Scalar) && is_integer(item.type.scalar())) {
            tile = tile.selected(axis, c.b.index(item.value(), c.b.i32(tile.shape[axis]),
                                                 axis_name(c.array_name(0), number, whole.rank())));
        } else {
            c.fail(fmt::format("invalid offset of type {} for tile_view; expected an integer or a slice",
                               item.type.name()),
                   c.argument(1));
        }
    }
    return set_tile_result(c, tile);
}

Vec assign(Call& c) {
    const Tile target = get_tile(c, 0), source = get_tile(c, 1);
    require_fit(c, convert_scalars(c.b, ir::make_zero_value(c.b, source.element), target.element).has_value(),
                "elements that convert", target, source);
    rectangle(c, source.shape, 2).assign(source);
    return {};
}

Vec transpose(Call& c) {
    const Tile tile = get_tile(c, 0);
    if (tile.rank() != 2)
        c.fail(fmt::format("tile_transpose expects two axes, but this is {}", tile.name()), c.argument(0));
    return set_tile_result(c, tile.transposed());
}

Vec reshape(Call& c) {
    const Tile tile = get_tile(c, 0);
    const Shape given = get_constants(c, 1, "the shape of a tile");
    Shape shape = given;
    int left = tile.count();
    for (const int extent : shape) {
        if (extent != -1) left = extent > 0 && left % extent == 0 ? left / extent : 0;
    }
    if (auto* open = llvm::find(shape, -1); open != shape.end() && left > 0) *open = std::exchange(left, 1);
    if (left != 1 || llvm::is_contained(shape, -1) || shape.empty() || shape.size() > max_rank)
        c.fail(fmt::format("tile_reshape cannot reshape {} to {}", tile.name(), format_shape(given)), c.argument(1));
    if (!tile.is_dense()) {
        throw ir::CompileError(c.error("tile_reshape expects a tile whose elements are contiguous", c.argument(0))
                                   .help("copy the view into a tile of its own with wp.tile_assign"));
    }
    return set_tile_result(c, tile.reshaped(shape));
}

Vec squeeze(Call& c) {
    Tile tile = get_tile(c, 0);
    Shape axes = get_constants(c, 1, "the axis");
    for (int& axis : axes) {
        axis = normalize_axis(c, 1, axis, tile);
        if (tile.shape[axis] != 1)
            c.fail(fmt::format("axis {} of {} has more than one element", axis, tile.name()), c.argument(1));
    }
    for (int axis = static_cast<int>(tile.rank()); axis-- > 0 && tile.rank() > 1;) {
        if (c.argument(1) ? llvm::is_contained(axes, axis) : tile.shape[axis] == 1)
            tile = tile.selected(axis, c.b.i32(0));
    }
    return set_tile_result(c, tile);
}

Vec broadcast(Call& c) {
    const Tile tile = get_tile(c, 0);
    Tile view = tile;
    view.shape = get_shape(c, 1);
    view.strides.assign(view.rank(), 0);
    bool fits = view.rank() >= tile.rank();
    for (size_t back = 1; fits && back <= tile.rank(); ++back) {
        const int extent = tile.shape.end()[-back];
        fits = extent == 1 || extent == view.shape.end()[-back];
        if (extent > 1) view.strides.end()[-back] = tile.strides.end()[-back];
    }
    double count = 1;
    for (const int extent : view.shape) count *= extent;
    if (!fits || count > INT32_MAX / 2)
        c.fail(fmt::format("tile_broadcast cannot repeat {} to fill a shape of {}", tile.name(),
                           format_shape(view.shape)));
    view.per_lane &= view.shape.back() == tile.shape.back();
    return set_tile_result(c, view);
}

Vec slice_indexed(Call& c) {
    Tile tile = get_tile(c, 0);
    const std::vector<ir::TypedValue> subscripts = get_subscripts(c);
    const auto is_indices = [](const ir::TypedValue& item) { return item.type.is(ir::Type::Kind::Tile); };
    const auto is_valid = [&](const ir::TypedValue& item) { return is_indices(item) || item.type == get_slice_type(); };
    if (subscripts.size() > tile.rank() || llvm::count_if(subscripts, is_indices) != 1 ||
        !llvm::all_of(subscripts, is_valid))
        c.fail("tile_slice_indexed expects a tile of indices for one axis, and slices for the others", c.argument(1));
    for (const auto [axis, item] : llvm::enumerate(subscripts)) {
        if (!is_indices(item)) tile = apply_slice(c, tile, static_cast<int>(axis), item);
    }
    const auto indices = llvm::find_if(subscripts, is_indices);
    return set_tile_result(
        c, gather(tile, static_cast<int>(indices - subscripts.begin()), Tile(c.context, *indices), c.array_name(0)));
}

constexpr Builtin views_builtins[] = {
    {"slice",
     "A slice with constant bounds, for the `offset` of `tile_view` or the `indices` of `tile_slice_indexed`.",
     {"(start: int32, stop: int32, step: int32 = 1) -> Value"},
     make_slice,
     Gradient::None},
    {"tile_view",
     "A view: the rectangle of `shape` at `offset`, or without a shape, `t[offset]`.",
     {"(t: tile, offset: Value, shape: Value = None) -> tile"},
     view},
    {"tile_assign",
     "Copies `src` into `dst` from `offset` on, converting its elements. The two may overlap.",
     {"(dst: tile, src: tile, offset: Value = None)"},
     assign},
    {"tile_transpose", "A view with the two axes swapped.", {"(a: tile) -> tile"}, transpose},
    {"tile_reshape",
     "A view of a contiguous tile with another shape. One extent may be -1.",
     {"(t: tile, shape: Value) -> tile"},
     reshape},
    {"tile_squeeze",
     "A view without the axes of extent 1, or without those in `axis`.",
     {"(t: tile, axis: Value = None) -> tile"},
     squeeze},
    {"tile_broadcast",
     "A view that repeats `a` to fill `shape`, by NumPy's rules.",
     {"(a: tile, shape: Value) -> tile"},
     broadcast},
    {"tile_slice_indexed",
     "`t[indices]`: a copy of what a tile of integers selects along one axis.",
     {"(t: tile, indices: Value) -> tile"},
     slice_indexed},
};

}  // namespace
}  // namespace tiles

constexpr BuiltinCategory tile_view_category{"Views of tiles", tiles::views_builtins};

}  // namespace weft::builtins
