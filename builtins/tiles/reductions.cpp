// Reductions, scans and sorting.

#include <fmt/core.h>

#include <bit>
#include <limits>

#include "builtins/core/categories.h"
#include "builtins/tiles/tile.h"

#include "ir/core/tile_ops.h"

namespace weft::builtins {
namespace tiles {
namespace {

using ir::Opcode;
using ir::Scalar;
using ir::Type;
using ir::TypedValue;
using ir::Value;
using ir::ValueList;
using ir::Values;
using Operator = llvm::function_ref<TypedValue(const TypedValue&, const TypedValue&)>;

/// Halves are summed in float32.
TypedValue widen_halves(ir::Builder& b, const TypedValue& term) {
    const bool is_half = term.type.is_numeric() && ir::is_half(term.type.scalar());
    return is_half ? *convert_scalars(b, term, term.type.with_scalar(Scalar::F32)) : term;
}

/// Reduces the valid elements of `tile`. `term` returns a value of the type of `identity`.
TypedValue reduce(const Tile& tile, const TypedValue& identity, ElementGenerator term, Operator combine) {
    const Type& type = identity.type;
    return {type, ir::tiles::emit_reduce_all(
                      tile.context->b, tile.get_active_extents(), identity.scalars,
                      [&](ValueList at) { return term(at).scalars; },
                      [&](ValueList x, ValueList y) { return combine({type, Values(x)}, {type, Values(y)}).scalars; })};
}

TypedValue compute_sum(const Tile& tile, const Type& type, ElementGenerator term) {
    ir::Builder& b = tile.context->b;
    const TypedValue total = reduce(tile, widen_halves(b, ir::make_zero_value(b, type)), term,
                                    [&](const TypedValue& x, const TypedValue& y) { return add_scalars(b, x, y); });
    return *convert_scalars(b, total, type);
}

Vec sum(Call& c) {
    const Tile tile = get_tile(c, 0);
    if (tile.element == Scalar::Bool) c.fail("tile_sum cannot add bools", c.argument(0));
    TypedValue total = compute_sum(tile, tile.element, [&](ValueList at) { return widen_halves(c.b, tile.get(at)); });
    const TypedValue first = tile.get(Values(tile.rank(), c.b.i32(0)));
    const llvm::SmallBitVector kept = ~get_additive_scalars(tile.element);
    for (const int index : kept.set_bits()) total.scalars[index] = first.scalars[index];
    return set_tile_result(c, Tile::single(c.context, total));
}

Vec dot_product(Call& c) {
    const Tile x = get_tile(c, 0), y = get_tile(c, 1);
    require_fit(c, x.name() == y.name() && x.element.is_numeric() && x.element.scalar() != Scalar::Bool,
                "numeric tiles of one type", x, y);
    const TypedValue total = compute_sum(x, x.element.scalar(), [&](ValueList at) {
        return ir::make_scalar_value(
            c.b, dot(c.parts(widen_halves(c.b, x.get(at))), c.parts(widen_halves(c.b, y.get(at)))).value());
    });
    return set_tile_result(c, Tile::single(c.context, total));
}

/// Reduces each line of `tile` along an axis, in index order.
Tile reduce_axis(const Call& c, size_t parameter, const Tile& tile, bool widens, Operator combine) {
    const int axis = normalize_axis(c, parameter, get_constants(c, parameter, "the axis")[0], tile);
    const Value length = tile.get_active_extents()[axis];
    const Tile rest = tile.selected(axis, c.b.i32(0));
    const auto generator = [&](ValueList at) {
        const auto item = [&](Value index) {
            Values indices(at.take_front(rest.rank()));
            indices.insert(indices.begin() + axis, index);
            return widens ? widen_halves(c.b, tile.get(indices)) : tile.get(indices);
        };
        TypedValue total = item(c.b.i32(0));
        total.scalars = c.b.loop(c.b.sub(length, c.b.i32(1)), total.scalars, [&](Value n, ValueList accumulated) {
            Values next = combine({total.type, Values(accumulated)}, item(c.b.add(n, c.b.i32(1)))).scalars;
            next.insert(next.begin(), c.b.boolean(true));
            return next;
        });
        return *convert_scalars(c.b, total, tile.element);
    };
    return Tile::generate(c.context, rest.rank() > 0 ? rest.shape : Shape{1}, generator, rest.per_lane);
}

Vec sum_axis(Call& c) {
    if (get_tile(c, 0).element == Scalar::Bool) c.fail("tile_sum cannot add bools", c.argument(0));
    return set_tile_result(c, reduce_axis(c, 1, get_tile(c, 0), true, [&](const TypedValue& x, const TypedValue& y) {
                               return add_scalars(c.b, x, y);
                           }));
}

/// Returns the identity element of `Min` or `Max`.
Value identity(ir::Builder& b, Opcode code, Scalar type) {
    if (is_float(type)) return b.number(type, std::numeric_limits<double>::quiet_NaN());
    return b.constant(code == Opcode::Min ? ir::Constant::highest(type) : ir::Constant::lowest(type));
}

Value reduce_extreme(const Tile& tile, Opcode code) {
    ir::Builder& b = tile.context->b;
    const TypedValue none = widen_halves(b, ir::make_scalar_value(b, identity(b, code, tile.element.scalar())));
    const TypedValue found = reduce(
        tile, none, [&](ValueList at) { return widen_halves(b, tile.get(at)); },
        [&](const TypedValue& x, const TypedValue& y) {
            return TypedValue{x.type, {b.apply(code, {x.value(), y.value()})}};
        });
    return b.convert(found.value(), tile.element.scalar());
}

template <Opcode code>
Vec extreme(Call& c) {
    return set_tile_result(c,
                           Tile::single(c.context, ir::make_scalar_value(c.b, reduce_extreme(get_tile(c, 0), code))));
}

Vec find_extreme_index(Call& c, Opcode code) {
    const Tile tile = get_tile(c, 0);
    const ScalarExpr best(c.context, reduce_extreme(tile, code));
    const auto candidate = [&](ValueList at) {
        ScalarExpr position = c.i32(0);
        for (const auto [index, extent] : llvm::zip(at, tile.shape))
            position = position * extent + ScalarExpr(c.context, index);
        return ir::make_scalar_value(
            c.b, select(equal(tile.number(at), best) | unequal(best, best), position, INT32_MAX).value());
    };
    return set_tile_result(c, Tile::single(c.context, reduce(tile, ir::make_scalar_value(c.b, c.b.i32(INT32_MAX)),
                                                             candidate, [&](const TypedValue& x, const TypedValue& y) {
                                                                 return ir::make_scalar_value(
                                                                     c.b, c.b.min(x.value(), y.value()));
                                                             })));
}

TypedValue apply_operator(const Call& c, const TypedValue& x, const TypedValue& y) {
    const auto& function = std::get<Callable>(c.argument(0)->value);
    TypedValue result = function.call(c.context, {Argument{x}, Argument{y}});
    if (result.type != x.type) {
        c.fail(fmt::format("tile_reduce expects '{}' to return {}, but it returns {}", function.name, x.type.name(),
                           result.type.name()),
               c.argument(0));
    }
    return result;
}

/// Returns the identity of the call's operator, if it is a sum, minimum or maximum of each scalar.
std::optional<TypedValue> identity_of_operator(const Call& c, const Type& type) {
    const TypedValue zero = ir::make_zero_value(c.b, type);
    const size_t count = zero.scalars.size();
    auto types = c.b.function().types(zero.scalars);
    types.append(c.b.function().types(zero.scalars));
    const ir::Region trial = c.b.region(types, [&](ValueList both) {
        return apply_operator(c, {type, Values(both.take_front(count))}, {type, Values(both.take_back(count))}).scalars;
    });
    TypedValue found = zero;
    for (size_t n = 0; n < count; ++n) {
        const ir::Op* op = c.b.function().definition(trial.yields[n]);
        if (!op || op->operands != Values{trial.params[n], trial.params[count + n]}) return std::nullopt;
        if (op->code != Opcode::Add && op->code != Opcode::Min && op->code != Opcode::Max) return std::nullopt;
        if (op->code != Opcode::Add) found.scalars[n] = identity(c.b, op->code, types[n]);
    }
    return found;
}

Vec reduce_by_operator(Call& c) {
    const Tile tile = get_tile(c, 1);
    if (const std::optional<TypedValue> none = identity_of_operator(c, tile.element)) {
        const auto combine = [&](const TypedValue& x, const TypedValue& y) { return apply_operator(c, x, y); };
        return set_tile_result(
            c, Tile::single(c.context, reduce(tile, *none, [&](ValueList at) { return tile.get(at); }, combine)));
    }
    // Without an identity, each term has a flag that says whether it holds a value.
    const auto optional = [&](bool is_present, const TypedValue& value) {
        return ir::make_tuple_value({ir::make_scalar_value(c.b, c.b.boolean(is_present)), value});
    };
    const TypedValue nothing = optional(false, ir::make_zero_value(c.b, tile.element));
    const auto content = [&](const TypedValue& term) { return term.field(nothing.type.fields()[1]); };
    const auto combine = [&](const TypedValue& x, const TypedValue& y) {
        const auto either = [&] { return select(ScalarExpr(c.context, x.value()), c.parts(x), c.parts(y)).values(); };
        const auto both = [&] { return optional(true, apply_operator(c, content(x), content(y))).scalars; };
        return TypedValue{nothing.type, c.b.if_else(c.b.and_(x.value(), y.value()), both, either)};
    };
    return set_tile_result(
        c, Tile::single(
               c.context,
               content(reduce(tile, nothing, [&](ValueList at) { return optional(true, tile.get(at)); }, combine))));
}

Vec reduce_axis_by_operator(Call& c) {
    return set_tile_result(c, reduce_axis(c, 2, get_tile(c, 1), false, [&](const TypedValue& x, const TypedValue& y) {
                               return apply_operator(c, x, y);
                           }));
}

/// A Hillis-Steele scan of radix 4, whose accesses are contiguous.
Tile scan(const Tile& tile, Opcode code) {
    constexpr int radix = 4;
    const Context& context = *tile.context;
    ir::Builder& b = context.b;
    const int count = tile.count();
    Tile covered = (count == 1 ? tile.copy() : tile.dense()).reshaped({count});
    for (int64_t reach = 1; reach < count; reach *= radix) {
        covered = Tile::generate(context, {count}, [&](ValueList at) {
            const TypedValue own = widen_halves(b, covered.get(at));
            Value total = own.value();
            for (int64_t back = reach; back < std::min<int64_t>(radix * reach, count); back += reach) {
                const auto earlier = [&] { return widen_halves(b, covered.get(b.sub(at[0], b.i32(back)))).scalars; };
                const auto none = [&] { return Values{code == Opcode::Add ? b.zero(own.type.scalar()) : own.value()}; };
                total = b.apply(code, {b.if_else(b.ge(at[0], b.i32(back)), earlier, none)[0], total});
            }
            return ir::make_scalar_value(b, reach * radix < count ? total : b.convert(total, tile.element.scalar()));
        });
    }
    covered = covered.reshaped(tile.shape);
    covered.per_lane = tile.per_lane;
    return covered;
}

template <Opcode code>
Vec inclusive(Call& c) {
    return set_tile_result(c, scan(get_tile(c, 0), code));
}

Vec exclusive(Call& c) {
    const Tile tile = get_tile(c, 0), sums = compute_prefix_sums(tile).reshaped({tile.count()});
    Tile shifted = Tile::generate(c.context, sums.shape, [&](ValueList at) {
                       return evaluate_or_zero(c.b, c.b.gt(at[0], c.b.i32(0)), tile.element,
                                               [&] { return sums.get(c.b.sub(at[0], c.b.i32(1))); });
                   }).reshaped(tile.shape);
    shifted.per_lane = tile.per_lane;
    return set_tile_result(c, shifted);
}

/// Batcher's merge exchange, which takes any length and only ever compares elements a fixed distance apart.
Vec sort(Call& c) {
    const Tile given_keys = get_tile(c, 0), given_values = get_tile(c, 1);
    require_fit(c, given_keys.count() == given_values.count(), "as many values as keys", given_keys, given_values);
    const int count = given_keys.count();
    const Tile keys = given_keys.copy().reshaped({count}), values = given_values.copy().reshaped({count});
    const ScalarExpr length(c.context, keys.get_active_extents()[0]);
    const auto exchange = [&](ScalarExpr bit, ScalarExpr side, ScalarExpr distance) {
        ir::tiles::emit_for_all(c.b, max(length - distance, 0).value(), [&](ValueList at) {
            const Value low = at[0], high = c.b.add(low, distance.value());
            c.b.if_then(equal(ScalarExpr(c.context, low) & bit, side).value(), [&] {
                const ScalarExpr x = keys.number(low), y = keys.number(high);
                // NaN sorts last.
                c.b.if_then(((y < x) | unequal(x, x)).value(), [&] {
                    const TypedValue first = values.get(low), second = values.get(high);
                    keys.set(low, y);
                    keys.set(high, x);
                    values.set(low, second);
                    values.set(high, first);
                });
            });
        });
    };
    const int levels = std::bit_width(static_cast<unsigned>(count - 1));
    const ScalarExpr top = c.i32(levels > 0 ? 1 << (levels - 1) : 0);
    repeat(c.i32(levels), {}, [&](ScalarExpr level, const Vec&) {
        const ScalarExpr bit = top >> level;
        return repeat(level + 1, {}, [&](ScalarExpr round, const Vec&) {
            const ScalarExpr is_first = equal(round, 0);
            exchange(bit, select(is_first, 0, bit), select(is_first, bit, (top >> (round - 1)) - bit));
            return Vec();
        });
    });
    given_keys.assign(keys.reshaped(given_keys.shape));
    given_values.assign(values.reshaped(given_values.shape));
    return {};
}

constexpr std::initializer_list<Overload> of_numbers = {"(a: tile[Scalar]) -> tile"};

constexpr Builtin reductions_builtins[] = {
    {"tile_sum",
     "The sum as a tile of one element, or the sums along `axis`. Halves are summed in float32.",
     {"(a: tile) -> tile", {"(a: tile, axis: int32) -> tile", sum_axis}},
     sum},
    {"tile_dot",
     "The sum of the products of all components, as a tile of one element.",
     {"(a: tile, b: tile) -> tile"},
     dot_product},
    {"tile_min", "The least element, as a tile of one. NaN counts as missing.", of_numbers, extreme<Opcode::Min>},
    {"tile_max", "The greatest element, as a tile of one. NaN counts as missing.", of_numbers, extreme<Opcode::Max>},
    {"tile_argmin", "The row-major position of the first least element, as a tile of one.", of_numbers,
     [](Call& c) { return find_extreme_index(c, Opcode::Min); }, Gradient::None},
    {"tile_argmax", "The row-major position of the first greatest element, as a tile of one.", of_numbers,
     [](Call& c) { return find_extreme_index(c, Opcode::Max); }, Gradient::None},
    {"tile_reduce",
     "Combines all elements, or those along `axis`, with an associative and commutative `op`.",
     {"(op: function, a: tile) -> tile", {"(op: function, a: tile, axis: int32) -> tile", reduce_axis_by_operator}},
     reduce_by_operator},
    {"tile_scan_inclusive", "The sum of each element and those before it in row-major order.", of_numbers,
     inclusive<Opcode::Add>},
    {"tile_scan_exclusive", "The sum of the elements before each one in row-major order.", of_numbers, exclusive},
    {"tile_scan_min_inclusive", "The least of each element and those before it.", of_numbers, inclusive<Opcode::Min>},
    {"tile_scan_max_inclusive", "The greatest of each element and those before it.", of_numbers,
     inclusive<Opcode::Max>},
    {"tile_sort",
     "Sorts `keys` in place, in ascending order with NaN last, and moves `values` with them. It is not stable.",
     {"(keys: tile[Scalar], values: tile)"},
     sort},
};

}  // namespace

Tile compute_prefix_sums(const Tile& tile) { return scan(tile, Opcode::Add); }

}  // namespace tiles

constexpr BuiltinCategory tile_reduction_category{"Reductions, scans and sorting of tiles", tiles::reductions_builtins};

}  // namespace weft::builtins
