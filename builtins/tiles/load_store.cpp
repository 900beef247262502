// Loads, stores and atomic additions between tiles and arrays.

#include <fmt/core.h>

#include "builtins/core/categories.h"
#include "builtins/tiles/tile.h"
#include "ir/core/arrays.h"
#include "ir/core/tile_ops.h"

namespace weft::builtins {
namespace tiles {
namespace {

using ir::Scalar;
using ir::TypedValue;
using ir::Value;
using ir::ValueList;
using ir::Values;

/// The rectangle of the call's first argument, an array, that a tile covers.
class ArrayRectangle {
public:
    ArrayRectangle(const Call& c, const Shape& shape, size_t offset) : c_(c), b(c.b), array_(c.term(0)), shape_(shape) {
        if (std::cmp_not_equal(shape.size(), array_.type.rank())) {
            c.fail(fmt::format("{} expects a tile with as many axes as '{}', which is {}, but this one has {}",
                               c.builtin.name, c.array_name(0), array_.type.name(), shape.size()));
        }
        offsets_ = get_offsets(c, offset, shape.size());
    }

    /// Uses the call's second argument as the indices along the axis that parameter `axis` names.
    ArrayRectangle picked(size_t axis) && {
        indices_ = get_tile(c_, 1);
        const int given = c_.argument(axis) ? get_constants(c_, axis, "the axis")[0] : 0;
        const int rank = array_.type.rank();
        if (given < -rank || given >= rank)
            c_.fail(fmt::format("'{}' has no axis {}", c_.array_name(0), given), c_.argument(axis));
        axis_ = (given + rank) % rank;
        if (indices_->shape != Shape{shape_[axis_]}) {
            c_.fail(fmt::format("{} expects {} indices, one for each element along axis {}, but received {}",
                                c_.builtin.name, shape_[axis_], axis_, indices_->name()),
                    c_.argument(1));
        }
        return std::move(*this);
    }

    Tile load() const {
        const ir::Type& element = array_.type.element();
        return Tile::generate(c_.context, shape_, [&](ValueList at) {
            return if_inside(at, {}, element, [&](Value address) { return ir::load(b, address, element); });
        });
    }

    void store(const Tile& tile) const {
        tile.for_each([&](ValueList at) {
            if_inside(at, is_live(tile, at), {},
                      [&](Value address) { return ir::store(b, address, tile.get(at)), TypedValue(); });
        });
    }

    Tile add(const Tile& tile) const {
        if (!atomic_operator("add", tile.element) && !tile.element.is(ir::Type::Kind::Struct))
            c_.fail(fmt::format("{} cannot update elements of type {}", c_.builtin.name, tile.element.name()),
                    c_.argument(0));
        const auto generator = [&](ValueList at) {
            return if_inside(at, is_live(tile, at), tile.element,
                             [&](Value address) { return atomic_add_scalars(b, address, tile.get(at)); });
        };
        return Tile::generate(c_.context, shape_, generator);
    }

private:
    Value is_live(const Tile& tile, ValueList at) const {
        return tile.per_lane ? b.lt(at.back(), ir::tiles::emit_active_lane_count(b, c_.context.block_dim)) : Value{};
    }

    TypedValue if_inside(ValueList at, Value is_enabled, const ir::Type& type,
                         llvm::function_ref<TypedValue(Value)> access) const {
        Values positions;
        Value is_inside = b.boolean(true);
        const auto within = [&](size_t axis) {
            return b.lt(b.convert(positions[axis], Scalar::U32), b.convert(ir::extent(array_, axis), Scalar::U32));
        };
        for (size_t axis = 0; axis < at.size(); ++axis) {
            positions.push_back(
                b.add(offsets_[axis], indices_ && axis == axis_ ? indices_->get(at[axis]).value() : at[axis]));
            is_inside = b.and_(is_inside, within(axis));
        }
        return evaluate_or_zero(b, is_enabled ? b.and_(is_inside, is_enabled) : is_inside, type,
                                [&] { return access(address(positions)); });
    }

    Value address(ValueList positions) const {
        if (array_.type.array_kind() != ir::ArrayKind::Plain)
            return ir::element_address(b, array_, positions, c_.array_name(0));
        return ir::unchecked_address(b, array_, positions);
    }

    const Call& c_;
    ir::Builder& b;
    const TypedValue& array_;
    Shape shape_;
    Values offsets_;
    std::optional<Tile> indices_;
    size_t axis_ = 0;
};

Vec load(Call& c) {
    check_storage(c, 3);
    return set_tile_result(c, ArrayRectangle(c, get_shape(c, 1), 2).load());
}

Vec store(Call& c) {
    const Tile tile = get_tile(c, 1);
    ArrayRectangle(c, tile.shape, 2).store(tile);
    return {};
}

Vec add(Call& c) {
    const Tile tile = get_tile(c, 1);
    return set_tile_result(c, ArrayRectangle(c, tile.shape, 2).add(tile));
}

Vec load_indexed(Call& c) {
    check_storage(c, 5);
    return set_tile_result(c, ArrayRectangle(c, get_shape(c, 2), 3).picked(4).load());
}

Vec store_indexed(Call& c) {
    const Tile tile = get_tile(c, 2);
    ArrayRectangle(c, tile.shape, 3).picked(4).store(tile);
    return {};
}

Vec add_indexed(Call& c) {
    const Tile tile = get_tile(c, 2);
    return set_tile_result(c, ArrayRectangle(c, tile.shape, 3).picked(4).add(tile));
}

constexpr Builtin load_store_builtins[] = {
    {"tile_load",
     "A copy of the part of `a` that starts at `offset`, with zeros past its edges. The last three parameters change "
     "nothing.",
     {"(a: array, shape: Value, offset: Value = None, storage: str = 'register', bounds_check: bool = True, aligned: "
      "bool = False) -> tile"},
     load},
    {"tile_store",
     "Writes `t` into `a` from `offset` on, dropping what lies past its edges.",
     {"(a: array[Any], t: tile[Any], offset: Value = None, bounds_check: bool = True, aligned: bool = False)"},
     store},
    {"tile_atomic_add",
     "As `tile_store`, but adds each element atomically and returns the old values.",
     {"(a: array[Any], t: tile[Any], offset: Value = None, bounds_check: bool = True) -> tile"},
     add},
    {"tile_load_indexed",
     "As `tile_load`, with `indices` giving the positions along `axis`.",
     {"(a: array, indices: tile[int32], shape: Value, offset: Value = None, axis: int32 = 0, storage: str = "
      "'register') -> tile"},
     load_indexed},
    {"tile_store_indexed",
     "As `tile_store`, with `indices` giving the positions along `axis`.",
     {"(a: array[Any], indices: tile[int32], t: tile[Any], offset: Value = None, axis: int32 = 0)"},
     store_indexed},
    {"tile_atomic_add_indexed",
     "As `tile_atomic_add`, with `indices` giving the positions along `axis`.",
     {"(a: array[Any], indices: tile[int32], t: tile[Any], offset: Value = None, axis: int32 = 0) -> tile"},
     add_indexed},
};

}  // namespace

TypedValue atomic_add_scalars(ir::Builder& b, Value address, const TypedValue& amount) {
    const ir::Type& type = amount.type;
    if (atomic_operator("add", type))
        return {type, b.atomic(ir::AtomicOp::Add, address, type.scalars(), amount.scalars)};
    if (!type.is(ir::Type::Kind::Struct)) return ir::load(b, address, type);
    TypedValue old{type, {}};
    for (const ir::Field& field : type.fields())
        old.scalars.append(
            atomic_add_scalars(b, ir::offset_address(b, address, field.offset), amount.field(field)).scalars);
    return old;
}

}  // namespace tiles

constexpr BuiltinCategory tile_transfer_category{"Tiles and arrays", tiles::load_store_builtins};

}  // namespace weft::builtins
