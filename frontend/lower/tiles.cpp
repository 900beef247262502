// Subscripts of tiles, and assignments to their elements and views.

#include "builtins/tiles/tile.h"
#include "frontend/lower/lowering.h"
#include "ir/core/tile_ops.h"

namespace weft::frontend {
namespace {

using builtins::tiles::Tile;
using Kind = ir::Type::Kind;

bool is_tile(const Operand& operand) { return operand.type() && operand.type()->is(Kind::Tile); }

}  // namespace

Operand FunctionLowering::lower_tile_subscript(const ir::TypedValue& term, const Node& node) {
    const llvm::ArrayRef<const Node*> indices = node[1].is(Syntax::Tuple) ? node[1].children : node.rest();
    const builtins::Context here = context(node.location);
    const std::string name = excerpt(node[0].location);
    const size_t rank = term.type.rank();
    Tile view(here, term);
    std::optional<std::pair<int, Tile>> gathered;
    int axis = 0;
    for (const auto [number, index] : llvm::enumerate(indices.take_front(rank))) {
        if (index->is(Syntax::Slice)) {
            const std::vector<size_t> picked = constant_slice(*index, view.shape[axis]);
            const int first = static_cast<int>(picked[0]), count = static_cast<int>(picked.size());
            view = view.narrowed(axis++, b_.i32(first), count, count > 1 ? static_cast<int>(picked[1]) - first : 1);
            continue;
        }
        const Operand given = lower_value(*index);
        b_.location = node.location;
        if (!is_tile(given)) {
            const std::string what = builtins::tiles::axis_name(name, number, rank);
            view = view.selected(axis, b_.index(index_value(given), b_.i32(view.shape[axis]), what));
            continue;
        }
        if (gathered) fail(given.location, "only one axis of a tile can be indexed by a tile");
        gathered.emplace(axis++, Tile(here, convert_.term(given)));
    }
    if (indices.size() > rank && (axis > 0 || !view.element.is_numeric() || view.element.is(Kind::Scalar))) {
        fail(node.location, "'{}' is {} and expects {}, not {}", name, term.type.name(),
             pluralize(rank, "index", "indices"), indices.size());
    }
    if (gathered) return {gather(view, gathered->first, gathered->second, name).term(), node.location};
    if (view.rank() > 0) return {view.term(), node.location};
    LValue element = LValue::at_address(view.element, view.data);
    element.is_shared = true;
    return {indices.size() == rank ? element : project_component(element, indices.drop_front(rank), node),
            node.location};
}

void FunctionLowering::store_in_tile(const Operand& target, const Operand& value) {
    const ir::TypedValue term = convert_.term(target);
    const builtins::Context here = context(target.location);
    const Tile view(here, term);
    // Indexing by a tile returns a copy, whose `Tile` op has the location of the subscript.
    const ir::Op* made = function_->defined_by(view.data, ir::Opcode::Tile);
    if (made && made->location == target.location) {
        fail(
            error(target.location, "cannot assign to '{}'", excerpt(target.location)).note("it is a copy, not a view"));
    }
    if (const std::optional<ir::TypedValue> filler = convert_.as(value, view.element)) {
        return view.fill([&](ir::ValueList) { return *filler; });
    }
    if (!is_tile(value) || value.type()->name() != term.type.name()) {
        fail(value.location, "cannot store {} in '{}', which is {}", convert_.describe(value), excerpt(target.location),
             term.type.name());
    }
    view.assign(Tile(here, convert_.term(value)));
}

bool FunctionLowering::update_tile(const Operand& target, const Node& statement, const Operand& value) {
    if (is_tile(target)) {
        const Operand current = convert_.read(target),
                      updated = apply_operator(statement.op, statement.location, {current, value});
        const builtins::Context here = context(statement.location);
        const Tile view(here, convert_.term(current));
        // `store_in_tile` reports a result of the wrong type. `@=` is not element-wise.
        if (view.has_repeated_elements() && updated.type()->name() == view.name() && statement.op != Operator::MatMul) {
            update_repeated(view, builtins::operator_named(builtin_name(statement.op)),
                            builtin_arguments({{value}})[0]);
        } else {
            store_in_tile(target, updated);
        }
        return true;
    }
    return false;
}

Operand FunctionLowering::fitted_tile(const ir::Type& held, const Operand& value) {
    const ir::TypedValue term = convert_.term(value);
    const builtins::Context here = context(value.location);
    const Tile given(here, term), variable(here, {held, term.scalars});
    if (term.type == held || term.type.name() != held.name() || !variable.is_dense()) return {term, value.location};
    if (given.is_dense()) return {ir::TypedValue{held, term.scalars}, value.location};
    const auto storage = ir::tiles::TileStorage::of(given.element, given.count(), given.name());
    const Tile copy(here, {held, {storage.allocate(b_, ir::tiles::view_copy)}});
    copy.fill([&](ir::ValueList at) { return given.get(at); });
    return {copy.term(), value.location};
}

}  // namespace weft::frontend
