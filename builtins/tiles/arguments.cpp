// Reading and checking the arguments of tile builtins.

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include "builtins/core/overload.h"
#include "builtins/tiles/tile.h"

namespace weft::builtins::tiles {

using ir::Scalar;
using ir::Type;

ir::Values get_integers(const Call& c, size_t index) {
    if (!c.argument(index)) return {};
    const ir::TypedValue& term = c.term(index);
    const auto is_integer = [](const Type& type) {
        return type.is(Type::Kind::Scalar) && ir::is_integer(type.scalar());
    };
    const bool is_list = term.type.is(Type::Kind::Tuple) &&
                         llvm::all_of(term.type.fields(), [&](const ir::Field& item) { return is_integer(item.type); });
    if (!is_list && !is_integer(term.type)) {
        c.fail(fmt::format("{} expects an integer or a tuple of integers here, but this is {}", c.builtin.name,
                           type_name(*c.argument(index))),
               c.argument(index));
    }
    ir::Values values;
    for (const ir::Value part : term.scalars) {
        // The conversion saturates, so that an index that does not fit stays out of range.
        const bool fits = size_of(c.b.type(part)) < 4 || c.b.type(part) == Scalar::I32;
        values.push_back(c.b.convert(fits ? part : c.b.convert(part, Scalar::F64), Scalar::I32));
    }
    return values;
}

Shape get_constants(const Call& c, size_t index, std::string_view what) {
    Shape numbers;
    for (const ir::Value value : get_integers(c, index)) {
        const std::optional<ir::Constant> known = c.b.function().constant(value);
        if (!known) c.fail(fmt::format("{} must be known at compile time", what), c.argument(index));
        numbers.push_back(static_cast<int>(known->as_int()));
    }
    return numbers;
}

Shape get_shape(const Call& c, size_t index) {
    const Shape shape = get_constants(c, index, "the shape of a tile");
    if (shape.empty() || shape.size() > max_rank) {
        c.fail(fmt::format("a tile has from 1 to {} axes, not {}", max_rank, shape.size()), c.argument(index));
    }
    for (const int extent : shape) {
        if (extent < 1) c.fail(fmt::format("a tile cannot have an extent of {}", extent), c.argument(index));
    }
    return shape;
}

ir::Values get_offsets(const Call& c, size_t index, size_t rank) {
    if (!c.argument(index)) return ir::Values(rank, c.b.i32(0));
    const ir::Values offsets = get_integers(c, index);
    if (offsets.size() != rank) {
        c.fail(fmt::format("{} expects an offset for each axis, which is {}, not {}", c.builtin.name, rank,
                           offsets.size()),
               c.argument(index));
    }
    return offsets;
}

int normalize_axis(const Call& c, size_t index, int axis, const Tile& tile) {
    const int rank = static_cast<int>(tile.rank());
    if (axis < -rank || axis >= rank) c.fail(fmt::format("{} has no axis {}", tile.name(), axis), c.argument(index));
    return axis < 0 ? axis + rank : axis;
}

size_t get_choice(const Call& c, size_t index, std::initializer_list<std::string_view> words) {
    if (!c.argument(index)) return 0;
    const auto& given = std::get<std::string>(c.argument(index)->value);
    const auto* found = llvm::find(words, given);
    if (found == words.end()) {
        c.fail(fmt::format(R"(invalid argument "{}" of {}; expected "{}")", given, c.builtin.name,
                           llvm::join(words, R"(" or ")")),
               c.argument(index));
    }
    return found - words.begin();
}

void check_storage(const Call& c, size_t index) { get_choice(c, index, {"register", "shared"}); }

ir::TypedValue get_value(const Call& c, size_t index, const Type& type) {
    const auto* literal = std::get_if<Literal>(&c.argument(index)->value);
    const std::optional<ir::TypedValue> term = literal ? adapt(c.b, *literal, type) : c.term(index);
    if (!term || term->type != type) {
        c.fail(fmt::format("{} expects {} here, but this is {}", c.builtin.name, type.name(),
                           type_name(*c.argument(index))),
               c.argument(index));
    }
    return *term;
}

void require_fit(const Call& c, bool fits, std::string_view need, const Tile& first, const Tile& second) {
    if (!fits)
        c.fail(fmt::format("{} expects {}, but received {} and {}", c.builtin.name, need, first.name(), second.name()));
}

}  // namespace weft::builtins::tiles
