#include "builtins/core/search.h"

#include <fmt/core.h>

#include "ir/core/arrays.h"

namespace weft::builtins {

ScalarExpr lower_bound(const Call& c, size_t parameter, ScalarExpr begin, ScalarExpr end, ScalarExpr value) {
    const ir::TypedValue& array = c.term(parameter);
    if (array.type.rank() != 1 || !array.type.element().is(ir::Type::Kind::Scalar)) {
        c.fail(fmt::format("{} searches an array of one axis, not {}", c.builtin.name, array.type.name()),
               c.argument(parameter));
    }
    const auto halve = [&](const Vec& range) -> Vec {
        const ScalarExpr middle = range[0] + ((range[1] - range[0]) >> 1);
        const ir::Value address = ir::element_address(c.b, array, middle.value(), c.array_name(parameter));
        const ScalarExpr is_below = c.parts(ir::load(c.b, address, array.type.element()))[0] < value;
        const ScalarExpr low = select(is_below, middle + 1, range[0]), high = select(is_below, range[1], middle);
        return {low < high, low, high};
    };
    const ScalarExpr last = end - 1;
    return branch(
        begin < last, [&]() -> Vec { return repeat_while({begin, last}, halve)[0]; },
        [&]() -> Vec { return begin; })[0];
}

ScalarExpr lower_bound(const Call& c, size_t parameter, ScalarExpr value) {
    return lower_bound(c, parameter, c.i32(0), {c.context, ir::extent(c.term(parameter), 0)}, value);
}

}  // namespace weft::builtins
