#include "frontend/lower/local_arrays.h"

#include <numeric>

#include "ir/core/arrays.h"

namespace weft::frontend {
namespace {

using Kind = ir::Type::Kind;

/// Visits the arrays in an array or tuple type with the index of their first scalar. A struct holds only references.
void visit_arrays(const ir::Type& type, size_t first_scalar, llvm::function_ref<void(const ir::Type&, size_t)> visit) {
    if (type.is(Kind::Array)) visit(type, first_scalar);
    if (!type.is(Kind::Tuple)) return;
    for (const ir::Field& item : type.fields()) visit_arrays(item.type, first_scalar + item.first_scalar, visit);
}

}  // namespace

const LocalArrays::Shape* LocalArrays::find_shape(const ir::TypedValue& value) const {
    const auto found = value.type.is(Kind::Array) ? arrays_.find(value.value().id) : arrays_.end();
    return found == arrays_.end() ? nullptr : &found->second.shape;
}

LocalArrays::Layout LocalArrays::get_layout(const ir::TypedValue& value) const {
    Layout layout;
    visit_arrays(value.type, 0, [&](const ir::Type&, size_t index) {
        if (const auto found = arrays_.find(value.scalars[index].id); found != arrays_.end())
            layout.emplace_back(index, found->second.shape);
    });
    return layout;
}

void LocalArrays::add_allocation(const ir::TypedValue& array) {
    Entry entry{.element = array.type.element(), .is_unowned = true};
    for (int axis = 0; axis < array.type.rank(); ++axis)
        entry.shape.push_back(static_cast<int32_t>(b_.function().constant(ir::extent(array, axis))->as_int()));
    arrays_[array.value().id] = std::move(entry);
}

void LocalArrays::add(const ir::TypedValue& value, const Layout& layout) {
    visit_arrays(value.type, 0, [&](const ir::Type& type, size_t index) {
        const auto found = std::ranges::find(layout, index, &Layout::value_type::first);
        if (found != layout.end()) arrays_[value.scalars[index].id] = {found->second, type.element()};
    });
}

ir::TypedValue LocalArrays::add_variable(const ir::TypedValue& array, const Shape& shape) {
    return make_array(array.value(), {shape, array.type.element()});
}

ir::TypedValue LocalArrays::make_array(ir::Value address, const Entry& entry) {
    arrays_[address.id] = {entry.shape, entry.element};
    ir::Values extents;
    for (const int32_t extent : entry.shape) extents.push_back(b_.i32(extent));
    return ir::contiguous_array(b_, address, entry.element, extents);
}

ir::TypedValue LocalArrays::copy_to(ir::Value target, ir::Value source) {
    const Entry entry = arrays_.at(source.id);
    const int count = std::accumulate(entry.shape.begin(), entry.shape.end(), 1, std::multiplies());
    if (!target) target = b_.local(count * entry.element.size(), ir::OpFlag::Uninitialized);
    const ir::Value stride = b_.i32(entry.element.size());
    b_.for_range(b_.i32(0), b_.i32(count), b_.i32(1), [&](ir::Value index) {
        const ir::TypedValue element = ir::load(b_, b_.element(source, index, stride), entry.element);
        ir::store(b_, b_.element(target, index, stride), element);
    });
    return make_array(target, entry);
}

ir::TypedValue LocalArrays::copy(ir::TypedValue value) {
    for (const auto& [index, shape] : get_layout(value))
        llvm::copy(copy_to({}, value.scalars[index]).scalars, value.scalars.begin() + index);
    return value;
}

ir::TypedValue LocalArrays::take_ownership(const ir::TypedValue& value) {
    const bool is_new = find_shape(value) && std::exchange(arrays_[value.value().id].is_unowned, false);
    return is_new ? value : copy(value);
}

}  // namespace weft::frontend
