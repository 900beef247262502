// New tiles: from constants, from the lanes' values, and from other tiles element by element.

#include <fmt/core.h>
#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include <cmath>

#include "builtins/core/categories.h"
#include "builtins/random/random.h"
#include "builtins/tiles/tile.h"
#include "ir/core/tile_ops.h"

namespace weft::builtins {
namespace tiles {

using ir::Scalar;
using ir::Type;
using ir::TypedValue;
using ir::Value;
using ir::ValueList;
using ir::Values;

bool is_tile(const Argument& argument) {
    const auto* term = std::get_if<TypedValue>(&argument.value);
    return term && term->type.is(Type::Kind::Tile);
}

Tile map(const Context& context, std::string_view name, llvm::ArrayRef<Argument> arguments,
         llvm::function_ref<TypedValue(llvm::ArrayRef<Argument>)> function) {
    const auto tile = [&](const Argument& argument) { return Tile(context, std::get<TypedValue>(argument.value)); };
    const Tile first = tile(*llvm::find_if(arguments, is_tile));
    bool per_lane = false;
    for (const Argument& argument : llvm::make_filter_range(arguments, is_tile)) {
        const Tile other = tile(argument);
        per_lane |= other.per_lane;
        if (other.shape == first.shape) continue;
        ir::Diagnostic error{.location = context.b.location,
                             .message = fmt::format("{} expects tiles of one shape, but received {} and {}", name,
                                                    first.name(), other.name())};
        throw ir::CompileError(error.help("wp.tile_broadcast repeats a tile to fill a larger shape"));
    }
    const auto generator = [&](ValueList at) {
        std::vector<Argument> elements(arguments.begin(), arguments.end());
        for (Argument& each : elements) {
            if (is_tile(each)) each.value = tile(each).get(at);
        }
        return function(elements);
    };
    return Tile::generate(context, first.shape, generator, per_lane);
}

/// Applies an operator to one element of each operand. Only tiles define arithmetic on structs.
static TypedValue operate_on_elements(const Context& context, const Builtin& builtin,
                                      llvm::ArrayRef<Argument> elements) {
    const auto code = llvm::StringSwitch<std::optional<ir::Opcode>>(builtin.name)
                          .Case("add", ir::Opcode::Add)
                          .Case("sub", ir::Opcode::Sub)
                          .Case("neg", ir::Opcode::Neg)
                          .Default(std::nullopt);
    std::vector<TypedValue> structs;
    for (const Argument& element : elements) {
        const auto* value = std::get_if<TypedValue>(&element.value);
        if (value && value->type.is(Type::Kind::Struct) && (structs.empty() || value->type == structs[0].type))
            structs.push_back(*value);
    }
    return code && structs.size() == elements.size() ? apply_additive(context.b, *code, structs)
                                                     : call(context, builtin, elements).value;
}

TypedValue operate(const Context& context, const Builtin& builtin, llvm::ArrayRef<Argument> arguments) {
    const auto apply = [&](llvm::ArrayRef<Argument> elements) {
        return operate_on_elements(context, builtin, elements);
    };
    return map(context, fmt::format("'{}'", builtin.symbol), arguments, apply).term();
}

void update_repeated(const Tile& target, const Builtin& builtin, const Argument& operand) {
    const Context& context = *target.context;
    const std::optional<Tile> source =
        is_tile(operand) ? std::optional(Tile(context, std::get<TypedValue>(operand.value)).copy()) : std::nullopt;
    target.update([&](const TypedValue& old, ValueList at) {
        return operate_on_elements(context, builtin, {Argument{old}, source ? Argument{source->get(at)} : operand});
    });
}

namespace {

Type dtype_or(const Call& c, size_t index, const Type& otherwise) {
    return c.type_argument(index) ? *c.type_argument(index) : otherwise;
}

/// Returns a generated tile, for a builtin whose first parameter is the shape and whose last is the storage.
Vec filled(Call& c, ElementGenerator generator) {
    check_storage(c, c.inputs.size() - 1);
    return set_tile_result(c, Tile::generate(c.context, get_shape(c, 0), generator));
}

Vec zeros(Call& c) {
    return filled(c, [&](ValueList) { return ir::make_zero_value(c.b, dtype_or(c, 1, Scalar::F32)); });
}

Vec ones(Call& c) {
    const Type type = dtype_or(c, 1, Scalar::F32);
    if (!type.is_numeric())
        c.fail(fmt::format("invalid dtype {} for tile_ones; expected a numeric type", type.name()), c.argument(1));
    return filled(
        c, [&](ValueList) { return TypedValue{type, Values(type.scalars().size(), c.b.integer(type.scalar(), 1))}; });
}

Vec full(Call& c) {
    const Type type = dtype_or(c, 2, c.term(1).type);
    const bool is_literal = std::holds_alternative<Literal>(c.argument(1)->value);
    const bool repeats = type.is_numeric() && (is_literal || c.term(1).type.is(Type::Kind::Scalar));
    const Type expected = repeats ? Type(type.scalar()) : type;
    std::optional<TypedValue> value =
        is_literal ? adapt(c.b, std::get<Literal>(c.argument(1)->value), expected) : std::nullopt;
    if (!value) value = convert_scalars(c.b, c.term(1), expected);
    if (!value) value = get_value(c, 1, type);
    if (repeats) value = TypedValue{type, Values(type.scalars().size(), value->value())};
    return filled(c, [&](ValueList) { return *value; });
}

/// Wide enough for the difference of any two 64-bit integers.
constexpr unsigned exact_bit_count = 67;

/// Returns `number` exactly, unless it has a fraction or is far outside the range of every integer type.
std::optional<llvm::APSInt> get_exact_integer(ir::Constant number) {
    if (!is_float(number.type)) {
        const bool has_sign = is_signed(number.type);
        return llvm::APSInt(llvm::APInt(exact_bit_count, has_sign ? number.as_int() : number.bits, has_sign), false);
    }
    llvm::APSInt exact(exact_bit_count - 1, false);
    bool is_exact = false;
    const auto status =
        llvm::APFloat(number.as_float()).convertToInteger(exact, llvm::APFloat::rmTowardZero, &is_exact);
    return status == llvm::APFloat::opOK ? std::optional(exact.extend(exact_bit_count)) : std::nullopt;
}

/// Returns the length of the range with these (start, stop, step), whose elements are of the integer type `type`.
double count_integer_range(const Call& c, llvm::ArrayRef<ir::Constant> bounds, Scalar type) {
    llvm::SmallVector<llvm::APSInt, 3> exact;
    for (const ir::Constant& bound : bounds) {
        const std::optional<llvm::APSInt> integer = get_exact_integer(bound);
        if (!integer) c.fail(fmt::format("invalid argument {} of tile_arange; expected an integer", bound.as_float()));
        exact.push_back(*integer);
    }
    if (exact[2].isZero()) return 0;
    const llvm::APSInt count(llvm::APIntOps::RoundingSDiv(exact[1] - exact[0], exact[2], llvm::APInt::Rounding::UP),
                             false);
    if (!count.isStrictlyPositive()) return 0;
    for (const llvm::APSInt& end : {exact[0], exact[0] + count * exact[2] - exact[2]}) {
        if (end < *get_exact_integer(ir::Constant::lowest(type)) ||
            end > *get_exact_integer(ir::Constant::highest(type)))
            c.fail(fmt::format("the range of tile_arange includes {}, which {} cannot hold", llvm::toString(end, 10),
                               Type(type).name()));
    }
    return static_cast<double>(count.getLimitedValue());
}

Vec arange(Call& c) {
    check_storage(c, 2);
    if (c.rest.empty() || c.rest.size() > 3)
        c.fail(fmt::format("tile_arange expects (stop), (start, stop) or (start, stop, step), not {} numbers",
                           c.rest.size()));
    const Type type = dtype_or(c, 1, Scalar::F32);
    llvm::SmallVector<ir::Constant, 3> bounds;
    for (const Call::Input& input : c.rest) {
        const auto* literal = std::get_if<Literal>(&input.argument->value);
        const std::optional<ir::Constant> bound =
            literal ? literal->constant : c.b.function().constant(input.term.value());
        if (!bound) c.fail("the arguments of tile_arange must be known at compile time", input.argument);
        bounds.push_back(*bound);
    }
    if (bounds.size() == 1) bounds.insert(bounds.begin(), ir::Constant::of_int(Scalar::I32, 0));
    if (bounds.size() == 2) bounds.push_back(ir::Constant::of_int(Scalar::I32, 1));
    double count = is_float(type.scalar()) ? 0 : count_integer_range(c, bounds, type.scalar());
    for (ir::Constant& bound : bounds) {
        // A negative step wraps in an unsigned type, where the conversion of a float would saturate.
        if (!is_float(type.scalar())) bound = {Scalar::U64, get_exact_integer(bound)->trunc(64).getZExtValue()};
        bound = bound.converted(type.scalar());
    }
    if (is_float(type.scalar())) {
        // A quotient that is whole but for the rounding of the bounds must not gain an element.
        const double steps = (bounds[1].as_float() - bounds[0].as_float()) / bounds[2].as_float();
        count = std::ceil(ir::Constant::of_float(type.scalar(), steps).as_float());
    }
    if (!(count >= 1 && count <= INT32_MAX)) c.fail("the range of tile_arange is empty or too long");
    const Scalar wide = is_half(type.scalar()) ? Scalar::F32 : type.scalar();
    const auto bound = [&](size_t n) { return c.b.constant(bounds[n].converted(wide)); };
    return set_tile_result(c, Tile::generate(c.context, {static_cast<int>(count)}, [&](ValueList at) {
                               const Value value = c.b.add(bound(0), c.b.mul(c.b.convert(at[0], wide), bound(2)));
                               return ir::make_scalar_value(c.b, c.b.convert(value, type.scalar()));
                           }));
}

Value emit_own_lane(const Call& c) { return ir::tiles::emit_lane_id(c.b, c.context.block_dim); }

/// Broadcasts the `value` of `lane` to all lanes.
TypedValue broadcast_from_lane(const Call& c, const TypedValue& value, Value lane) {
    const Tile cell = Tile::allocate(c.context, value.type, {1});
    // A collective op that captures `lane` checks that it is uniform.
    const Tile chosen = Tile::generate(c.context, {1}, [&](ValueList) { return ir::make_scalar_value(c.b, lane); });
    const Value zero = c.b.i32(0);
    c.b.if_then(c.b.eq(emit_own_lane(c), chosen.get(zero).value()), [&] { cell.set(zero, value); });
    return cell.get(zero);
}

Vec from_thread(Call& c) {
    const Value live = ir::tiles::emit_active_lane_count(c.b, c.context.block_dim);
    TypedValue value =
        broadcast_from_lane(c, c.term(1), c.b.index(c.term(2).value(), live, "the block", ir::OpFlag::None));
    return filled(c, [&](ValueList) { return value; });
}

Vec random(Call& c) {
    const Shape shape = get_shape(c, 0);
    const ScalarExpr seed =
        ScalarExpr(c.context, broadcast_from_lane(c, c.term(1), c.b.i32(0)).value()).to(Scalar::I32);
    const Builtin& draw = *find(c.builtin.name.substr(c.builtin.name.find('_') + 1));
    return filled(c, [&](ValueList at) {
        ScalarExpr position = c.i32(0);
        for (const auto [index, extent] : llvm::zip(at, shape))
            position = position * extent + ScalarExpr(c.context, index);
        std::vector<Argument> given{{ir::make_scalar_value(c.b, Random::seeded(seed, position).state.value())}};
        for (size_t n = 2; n + 1 < c.inputs.size(); ++n) given.push_back({c.term(n)});
        return call(c.context, draw, given).value;
    });
}

Vec from_lanes(Call& c) {
    const TypedValue& value = c.term(0);
    const std::optional<ir::Constant> preserves =
        c.b.function().constant(c.argument(1) ? c.term(1).value() : c.b.boolean(false));
    if (!preserves) c.fail("preserve_type must be known at compile time", c.argument(1));
    const bool splits = value.type.is_numeric() && !preserves->bits;
    Shape shape;
    if (splits) llvm::append_range(shape, value.type.shape());
    shape.push_back(c.context.block_dim);
    Tile tile = Tile::allocate(c.context, splits ? value.type.scalar() : value.type, shape);
    tile.per_lane = true;
    const Value is_short = c.b.lt(tile.get_active_extents().back(), c.b.i32(c.context.block_dim));
    c.b.if_then(is_short, [&] { tile.fill([&](ValueList) { return ir::make_zero_value(c.b, tile.element); }); });
    const Tile rows = tile.reshaped({tile.count() / shape.back(), shape.back()});
    for (int row = 0; row < rows.shape[0]; ++row)
        rows.set({c.b.i32(row), emit_own_lane(c)}, splits ? ir::make_scalar_value(c.b, value.scalars[row]) : value);
    return set_tile_result(c, tile);
}

Vec to_lanes(Call& c) {
    const Tile tile = get_tile(c, 0);
    const bool joins = tile.rank() > 1;
    if (tile.shape.back() != c.context.block_dim ||
        (joins && (tile.rank() > 3 || !tile.element.is(Type::Kind::Scalar))) ||
        tile.count() / c.context.block_dim > Type::max_scalars) {
        c.fail(
            fmt::format("untile expects a value for each of the block's {} lanes along the last axis, but this is {}",
                        c.context.block_dim, tile.name()),
            c.argument(0));
    }
    if (!joins) return c.set_result(tile.get(emit_own_lane(c)));
    const Tile own = tile.selected(static_cast<int>(tile.rank()) - 1, emit_own_lane(c));
    const Scalar scalar = tile.element.scalar();
    const int columns = own.shape.back();
    TypedValue value{own.rank() == 1 ? Type::vector(scalar, columns) : Type::matrix(scalar, own.shape[0], columns)};
    for (int n = 0; n < own.count(); ++n) {
        const Values at{c.b.i32(n / columns), c.b.i32(n % columns)};
        value.scalars.push_back(own.get(ValueList(at).take_back(own.rank())).value());
    }
    return c.set_result(value);
}

Vec mapped(Call& c) {
    std::vector<Argument> arguments{*c.argument(1)};
    for (const Call::Input& input : c.rest) arguments.push_back(*input.argument);
    if (c.inputs.size() > 2 && c.argument(2)) arguments.push_back(*c.argument(2));
    for (const Argument& argument : arguments) {
        if (std::holds_alternative<std::string>(argument.value))
            c.fail("tile_map cannot pass a string to its function", &argument);
    }
    const auto& function = std::get<Callable>(c.argument(0)->value);
    return set_tile_result(c, map(c.context, "tile_map", arguments, [&](llvm::ArrayRef<Argument> elements) {
                               return function.call(c.context, elements);
                           }));
}

Vec astype(Call& c) {
    const Tile tile = get_tile(c, 0);
    const auto generator = [&](ValueList at) {
        const std::optional<TypedValue> value = convert_scalars(c.b, tile.get(at), *c.type_argument(1));
        if (!value) c.fail(fmt::format("tile_astype cannot convert {} to {}", tile.name(), c.type_argument(1)->name()));
        return *value;
    };
    return set_tile_result(c, Tile::generate(c.context, tile.shape, generator, tile.per_lane));
}

Vec axpy(Call& c) {
    const Tile source = get_tile(c, 1), target = get_tile(c, 2);
    require_fit(c, source.name() == target.name() && source.element.is_numeric(), "numeric tiles of one type", source,
                target);
    const ScalarExpr scale(c.context, get_value(c, 0, source.element.scalar()).value());
    const Tile held = source.copy();
    target.update([&](const TypedValue& old, ValueList at) {
        return TypedValue{target.element, (c.parts(old) + c.parts(held.get(at)) * scale).values()};
    });
    return {};
}

constexpr std::initializer_list<Overload> typed = {
    "(shape: Value, dtype: type[Any] = float, storage: str = 'register') -> tile"};

constexpr Builtin constructors_builtins[] = {
    {.name = "block_dim",
     .doc = "The number of lanes in a block, as a constant.",
     .overloads = {"() -> int32"},
     .gradient = Gradient::None},
    {"block_sync",
     "Waits for every lane of the block, after which each sees what the others have written to arrays.",
     {"()"},
     [](Call& c) { return ir::tiles::emit_barrier(c.b), Vec(); },
     Gradient::None},
    {"tile",
     "A tile of each lane's `x`, along its last axis. The components of a vector or matrix get axes of their own, "
     "unless `preserve_type` is set.",
     {"(x: Any, preserve_type: bool = False) -> tile"},
     from_lanes},
    {"untile",
     "Each lane's own element along the last axis: a vector or matrix if there are other axes.",
     {"(a: tile) -> Value"},
     to_lanes},
    {"tile_zeros", "A tile of zeros.", typed, zeros, Gradient::None},
    {"tile_empty", "The same as `tile_zeros`.", typed, zeros, Gradient::None},
    {"tile_ones", "A tile with 1 in every component.", typed, ones, Gradient::None},
    {"tile_full",
     "A tile with `value` in every element.",
     {"(shape: Value, value: Value, dtype: type[Any] = None, storage: str = 'register') -> tile"},
     full},
    {"tile_arange",
     "The numbers of Python's `range`, whose arguments are constants and may be floats.",
     {"(*args: Number, dtype: type[Scalar] = float, storage: str = 'register') -> tile"},
     arange,
     Gradient::None},
    {"tile_from_thread",
     "A tile with the `value` of lane `thread_idx` in every element.",
     {"(shape: Value, value: Any, thread_idx: Index, storage: str = 'register') -> tile"},
     from_thread},
    {"tile_randf",
     "A tile of `randf` numbers, which depend only on the first lane's `rng` and on their position.",
     {"(shape: Value, rng: uint32, storage: str = 'register') -> tile",
      "(shape: Value, rng: uint32, min: float32, max: float32, storage: str = 'register') -> tile"},
     random,
     Gradient::None},
    {"tile_randi",
     "A tile of `randi` numbers, which depend only on the first lane's `rng` and on their position.",
     {"(shape: Value, rng: uint32, storage: str = 'register') -> tile",
      "(shape: Value, rng: uint32, min: int32, max: int32, storage: str = 'register') -> tile"},
     random,
     Gradient::None},
    {"tile_map",
     "Applies `op` to each element of tiles of one shape. Arguments that are not tiles are passed as they are.",
     {"(op: function, a: tile, b: Value = None) -> tile", "(op: function, a: tile, *args: Value) -> tile"},
     mapped},
    {"tile_astype", "Converts each element.", {"(t: tile, dtype: type[Any]) -> tile"}, astype},
    {"tile_axpy", "`dest += alpha * src`.", {"(alpha: Number, src: tile, dest: tile)"}, axpy},
};

}  // namespace
}  // namespace tiles

constexpr BuiltinCategory tile_constructor_category{"Making tiles", tiles::constructors_builtins};

}  // namespace weft::builtins
