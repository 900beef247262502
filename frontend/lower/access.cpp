// Attributes and subscripts.

#include "frontend/interpreter/containers.h"
#include "frontend/interpreter/library.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/lower/lowering.h"
#include "ir/core/arrays.h"
#include "ir/core/descriptor.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;

llvm::ArrayRef<const Node*> indices_of(const Node& subscript) {
    return subscript[1].is(Syntax::Tuple) ? subscript[1].children : subscript.rest();
}

bool is_slice(const Node* node) { return node->is(Syntax::Slice); }

/// Whether it has a kernel type, so that attributes and subscripts pick parts of it.
bool is_value(const Operand& operand) {
    return !operand.object() || operand.object()->as<TypedConstant>() || operand.object()->as<StructConstant>();
}

[[noreturn]] void throw_too_many_indices(const Node& node, const ir::Type& type, size_t max_count) {
    fail(node.location, "'{}' is {} and expects {}, not {}", excerpt(node[0].location), type.name(),
         pluralize(max_count, "index", "indices"), indices_of(node).size());
}

}  // namespace

Operand FunctionLowering::lower_attribute(const Node& node) {
    const Operand whole = lower_expression(node[0]);
    if (is_value(whole)) return member_of(whole, node);
    try {
        return {attribute(here(node.location), *whole.object(), node.text)};
    } catch (const CompileError& failure) {
        if (failure.diagnostics().front().location == node.location) throw;
        throw with_note(failure, fmt::format("'{}' is needed here", excerpt(node.location)), node.location);
    }
}

Operand FunctionLowering::member_of(const Operand& whole, const Node& node) {
    const LValue lvalue = whole.lvalue() ? *whole.lvalue() : LValue::of_value(convert_.term(whole));
    const ir::Type& type = lvalue.type();
    if (const std::optional<ir::Field> field = find_member(type, node.text)) return {lvalue.member(*field)};
    if (type.is(Kind::Array) && node.text == "ptr") {
        const ir::TypedValue array = lvalue.read(b_);
        local_arrays_.remove(array);
        return {ir::make_scalar_value(b_, ir::data_address(b_, array))};
    }
    if (type.is(Kind::Array) && node.text == "shape") {
        const ir::TypedValue array = lvalue.read(b_);
        llvm::SmallVector<ir::TypedValue, ir::max_rank> extents;
        for (int axis = 0; axis < type.rank(); ++axis)
            extents.push_back(ir::make_scalar_value(b_, ir::extent(array, axis)));
        return {ir::make_tuple_value(extents)};
    }
    std::optional<Object> of_type = type_attribute(here(node.location), type, node.text);
    if (!of_type && whole.object() && node.text == "value")
        of_type = find_attribute(here(node.location), *whole.object(), "value");
    if (!of_type) throw_unknown_member(node.location, type, node.text);
    return {std::move(*of_type)};
}

Operand FunctionLowering::lower_subscript(const Node& node) { return subscript_of(lower_expression(node[0]), node); }

Operand FunctionLowering::subscript_of(const Operand& whole, const Node& node) {
    if (!is_value(whole)) {
        const Object& object = *whole.object();
        if (is_library_function(object, "adjoint")) return adjoint_of(node);
        const Operand index = lower_value(node[1]);
        if (const std::optional<int64_t> known = convert_.constant(index)) {
            return {subscript(here(node.location), object, Integer(*known)), node.location};
        }
        if (index.object()) return {subscript(here(node.location), object, *index.object()), node.location};
        return {tuple_item(LValue::of_value(convert_.term(whole)), index, node), node.location};
    }
    if (whole.type() && whole.type()->is(Kind::Array))
        return lower_array_subscript(convert_.term(whole), indices_of(node), node);
    if (whole.type() && whole.type()->is(Kind::Tile)) return lower_tile_subscript(convert_.term(whole), node);
    if (whole.type() && whole.type()->is(Kind::Struct)) return subscript_struct(whole, node);
    LValue lvalue = whole.lvalue() ? *whole.lvalue() : LValue::of_value(convert_.term(whole));
    if (lvalue.type().is(Kind::Tuple)) return {tuple_item(lvalue, lower_value(node[1]), node), node.location};
    if (!fixed_length(lvalue.type())) {
        fail(node.location, "'{}' is {}, which cannot be indexed", excerpt(node[0].location), lvalue.type().name());
    }
    return {project_component(std::move(lvalue), indices_of(node), node), node.location};
}

ir::Value FunctionLowering::index_value(const Operand& index) {
    // A literal too large for an int32 must fault, not wrap.
    const std::optional<builtins::Literal> literal =
        index.object() ? as_literal(here(index.location), *index.object()) : std::nullopt;
    if (literal && ir::is_integer(literal->constant.type) && std::abs(literal->constant.as_float()) > INT32_MAX)
        return b_.constant(literal->constant);
    const ir::TypedValue term = convert_.term(index);
    if (!term.type.is(Kind::Scalar) || !ir::is_integer(term.type.scalar())) {
        Diagnostic diagnostic = error(index.location, "an index must be an integer, but this is {}", term.type.name());
        if (term.type.is(Kind::Scalar))
            diagnostic.help(fmt::format("convert it first: int({})", excerpt(index.location)));
        fail(std::move(diagnostic));
    }
    return term.value();
}

Operand FunctionLowering::lower_array_subscript(const ir::TypedValue& array, llvm::ArrayRef<const Node*> indices,
                                                const Node& node) {
    const size_t rank = array.type.rank();
    const bool is_nested = array.type.element().is(Kind::Array);
    if (indices.size() > rank && (!is_nested || llvm::any_of(indices.take_front(rank), is_slice))) {
        throw_too_many_indices(node, array.type, rank);
    }
    const auto bound = [&](const Node* given) {
        const Operand operand = given ? lower_value(*given) : Operand{Object()};
        if (operand.object() && operand.object()->is_none()) return ir::Value();
        // Saturated, since a slice clamps its bounds anyway.
        const ir::Value index = index_value(operand);
        return b_.type(index) == ir::Scalar::I32 ? index
                                                 : b_.convert(b_.convert(index, ir::Scalar::F64), ir::Scalar::I32);
    };
    llvm::SmallVector<ir::Subscript, ir::max_rank> subscripts;
    ir::Values positions;
    for (const Node* index : indices.take_front(rank)) {
        if (is_slice(index)) {
            subscripts.push_back(
                ir::Slice{bound(index->children[0]), bound(index->children[1]), bound(index->children[2])});
        } else {
            subscripts.push_back(positions.emplace_back(index_value(lower_value(*index))));
        }
    }
    b_.location = node.location;
    const std::string name = excerpt(node[0].location);
    if (positions.size() < rank) {
        local_arrays_.remove(array);
        return {ir::view(b_, array, subscripts, name), node.location};
    }
    LValue element = LValue::at_address(array.type.element(), ir::element_address(b_, array, positions, name));
    element.is_shared = !local_arrays_.find_shape(array);
    if (indices.size() == rank) return {element, node.location};
    return lower_array_subscript(element.read(b_), indices.drop_front(rank), node);
}

/// Narrows a numeric value axis by axis. Until the last axis is done, the parts in hand are a row-major block.
LValue FunctionLowering::project_component(LValue whole, llvm::ArrayRef<const Node*> indices, const Node& node) {
    const ir::Type type = whole.type();
    if (indices.size() > type.shape().size()) throw_too_many_indices(node, type, type.shape().size());
    if (type.scalars().empty()) {
        const std::string message = fmt::format("'{}' is empty, so it cannot be indexed", excerpt(node[0].location));
        if (type.shape().size() > 1 || is_slice(indices[0]) || indices[0]->is(Syntax::Number))
            fail(node.location, "{}", message);
        // With a computed index, the code may never run.
        index_value(lower_value(*indices[0]));
        b_.location = node.location;
        b_.check(b_.boolean(false), message);
        return LValue::at_address(type.scalar(), b_.local(ir::Type(type.scalar()).size()));
    }
    const auto type_of = [&](llvm::ArrayRef<int> shape) -> ir::Type {
        if (shape.size() == 2) return ir::Type::matrix(type.scalar(), shape[0], shape[1]);
        return shape.empty() ? type.scalar() : ir::Type::vector(type.scalar(), shape[0]);
    };
    llvm::SmallVector<int, 2> shape(type.shape().begin(), type.shape().end());
    size_t axis = 0;
    for (const Node* index : indices) {
        const int outer = axis == 1 ? shape[0] : 1, extent = shape[axis];
        const int inner = axis + 1 < shape.size() ? shape[axis + 1] : 1;
        std::vector<size_t> picked{0};
        ir::Value dynamic;
        if (is_slice(index)) {
            picked = constant_slice(*index, extent, true);
            shape[axis++] = static_cast<int>(picked.size());
        } else {
            dynamic = checked_index(*index, extent, node);
            if (const std::optional<ir::Constant> known = function_->constant(dynamic)) {
                picked = {known->bits};
                dynamic = {};
            }
            shape.erase(shape.begin() + axis);
        }
        LValue::Parts parts;
        for (int row = 0; row < outer; ++row) {
            for (const size_t position : picked) {
                for (int column = 0; column < inner; ++column)
                    parts.push_back((row * extent + position) * inner + column);
            }
        }
        whole = dynamic ? whole.project(b_, type_of(shape), parts, dynamic, extent, inner)
                        : whole.project(type_of(shape), parts);
    }
    // Past a 4 by 4 matrix, an address beats a select for each component. Arrays must stay out of memory, where the
    // passes would lose track of them.
    constexpr size_t max_selects = 16;
    const Local* local = root_name(node) ? find_local(root_name(node)->text) : nullptr;
    if (whole.candidates() > max_selects && whole.is_writable() && local && local->type && !local->type->holds_array())
        move_to_memory(node);
    whole.accepts_fill = !shape.empty();
    return whole;
}

std::vector<size_t> FunctionLowering::constant_slice(const Node& slice, int extent, bool may_be_empty) {
    std::array<std::optional<int64_t>, 3> bounds;
    for (size_t n = 0; n < bounds.size(); ++n) {
        if (!slice.children[n] || slice[n].is(Syntax::None)) continue;
        bounds[n] = convert_.constant(lower_value(slice[n]));
        if (!bounds[n]) {
            fail(slice[n].location, "the bounds of this slice must be constants");
        }
    }
    std::vector<size_t> picked = slice_positions(slice.location, bounds[0], bounds[1], bounds[2], extent);
    if (picked.empty() && !may_be_empty) fail(slice.location, "this slice is empty");
    return picked;
}

/// A constant that is out of range is no error here, because the code may never run.
ir::Value FunctionLowering::checked_index(const Node& index, int extent, const Node& node) {
    const ir::Value given = index_value(lower_value(index));
    b_.location = node.location;
    const ir::Value checked = b_.index(given, b_.i32(extent), fmt::format("'{}'", excerpt(node[0].location)));
    if (index.is(Syntax::Number) && !function_->constant(checked)) {
        instantiation_.warn(
            error(index.location, "index {} is out of range for {}", index.text, pluralize(extent, "component")));
    }
    return checked;
}

LValue FunctionLowering::tuple_item(const LValue& whole, const Operand& index, const Node& node) {
    const std::span<const ir::Field> fields = whole.type().fields();
    const bool is_shape = node[0].is(Syntax::Attribute) && node[0].text == "shape";
    const std::optional<int64_t> known = convert_.constant(index);
    if (known && !(is_shape && *known >= std::ssize(fields) && *known < ir::max_rank)) {
        return whole.member(fields[position(here(node.location), Integer(*known), fields.size())]);
    }
    const auto differs = [&](const ir::Field& field) { return field.type != fields[0].type; };
    if (fields.empty() || llvm::any_of(fields, differs)) {
        fail(index.location, "the items of '{}' differ in type, so its index must be a constant",
             excerpt(node[0].location));
    }
    // An array's shape is zero beyond its rank.
    const size_t count = is_shape ? std::max<size_t>(fields.size(), ir::max_rank) : fields.size();
    const size_t width = fields[0].type.scalars().size();
    ir::Values parts = whole.read(b_).scalars;
    while (parts.size() < count * width) llvm::append_range(parts, ir::make_zero_value(b_, fields[0].type).scalars);
    const ir::Value given = index_value(index);
    b_.location = node.location;
    const ir::Value checked = b_.index(given, b_.i32(count), fmt::format("'{}'", excerpt(node[0].location)),
                                       count == fields.size() ? ir::OpFlag::Wraps : ir::OpFlag::None);
    return LValue::of_value({fields[0].type, ir::extract_dynamic(b_, parts, checked, width)});
}

Operand FunctionLowering::adjoint_of(const Node& node) {
    if (!adjoints_) fail(node.location, "wp.adjoint can be used only in a function decorated with @wp.func_grad");
    const auto found = llvm::find_if(
        *adjoints_, [&](const auto& each) { return node[1].is(Syntax::Name) && each.first == node[1].text; });
    if (found == adjoints_->end())
        fail(node[1].location, "wp.adjoint expects a parameter of the function that is differentiated");
    const Local& adjoint = found->second;

    return {adjoint.lvalue(), node.location};
}

}  // namespace weft::frontend
