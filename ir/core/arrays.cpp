#include "ir/core/arrays.h"

#include <fmt/core.h>

#include <array>

#include "ir/core/descriptor.h"
#include "ir/diagnostics/diagnostic.h"

namespace weft::ir {
namespace {

/// One axis of an array term. `indices` and `picked` are absent unless the array is indexed.
struct Axis {
    Value extent, stride, indices, picked;
};

Axis axis_of(const TypedValue& array, int axis) {
    const int rank = array.type.rank();
    Axis result{array.scalars[1 + axis], array.scalars[1 + rank + axis]};
    if (is_indexed(array.type.array_kind())) {
        const ValueList tail = ValueList(array.scalars).take_back(2 * rank);
        result.indices = tail[axis];
        result.picked = tail[rank + axis];
    }
    return result;
}

TypedValue array_term(Value data, const Type& element, llvm::ArrayRef<Axis> axes) {
    const bool indexed = static_cast<bool>(axes.front().indices);
    TypedValue array{Type::array(element, axes.size(), indexed ? ArrayKind::Indexed : ArrayKind::Plain), {data}};
    for (const auto member : {&Axis::extent, &Axis::stride, &Axis::indices, &Axis::picked}) {
        for (const Axis& axis : axes) {
            if (axis.*member) array.scalars.push_back(axis.*member);
        }
    }
    return array;
}

/// The data of the bucket that holds `position`, and the position within it.
std::pair<Value, Value> find_bucket(Builder& b, Value table, Value bucket_count, Value position) {
    constexpr std::array<ScalarField, 2> scalars{
        {{Scalar::Ptr, offsetof(Bucket, data)}, {Scalar::I32, offsetof(Bucket, begin)}}};
    const auto bucket = [&](Value number) { return b.element(table, number, b.i32(sizeof(Bucket))); };
    const auto begin = [&](Value number) { return b.load(bucket(number), std::span(scalars).last(1))[0]; };
    const Value found = emit_binary_search(b, bucket_count, position, begin);
    const Values fields = b.load(bucket(found), scalars);
    return {fields[0], b.sub(position, fields[1])};
}

/// Moves `address` along one axis.
Value step_along(Builder& b, const TypedValue& array, int number, Value address, Value index, std::string_view name) {
    const Axis axis = axis_of(array, number);
    const int rank = array.type.rank();
    const std::string what = rank == 1 ? fmt::format("'{}'", name) : fmt::format("axis {} of '{}'", number, name);
    Value position = b.index(index, extent(array, number), what);
    if (axis.indices) {
        const Value has_indices = b.ne(b.bitcast(axis.indices, Scalar::U64), b.zero(Scalar::U64));
        const auto look_up = [&] {
            const Value stored =
                load(b, b.element(axis.indices, position, b.i32(sizeof(int32_t))), Scalar::I32).value();
            return Values{b.index(stored, axis.extent, "the data behind " + what, OpFlag::None)};
        };
        position = b.if_else(has_indices, look_up, [&] { return Values{position}; })[0];
    }
    if (number == 0 && is_fabric(array.type.array_kind())) {
        std::tie(address, position) = find_bucket(b, address, array.scalars[1 + 2 * rank], position);
    }
    return b.element(address, position, axis.stride);
}

/// Narrows an axis as Python slices a list, and returns where it now starts.
Value narrow(Builder& b, Axis& axis, const Slice& slice) {
    const Value step = slice.step ? slice.step : b.i32(1);
    b.check(b.ne(step, b.i32(0)), "the step of a slice is zero");
    const Value falling = b.lt(step, b.i32(0));
    const Value low = b.select(falling, b.i32(-1), b.i32(0)), high = b.add(axis.extent, low);
    const auto bound = [&](Value given, Value otherwise) {
        if (!given) return otherwise;
        return b.min(b.max(b.select(b.lt(given, b.i32(0)), b.add(given, axis.extent), given), low), high);
    };
    const Value start = bound(slice.start, b.select(falling, high, low));
    axis.extent = b.range_length(start, bound(slice.stop, b.select(falling, low, high)), step);
    axis.stride = b.mul(axis.stride, step);
    return start;
}

}  // namespace

Value extent(const TypedValue& array, int axis) {
    const Axis found = axis_of(array, axis);
    return found.picked ? found.picked : found.extent;
}

Value data_address(Builder& b, const TypedValue& array) { return b.bitcast(array.scalars[0], Scalar::U64); }

Value element_address(Builder& b, const TypedValue& array, ValueList indices, std::string_view name) {
    if (std::ssize(indices) != array.type.rank()) throw InternalError("an element needs an index for each axis");
    Value address = array.scalars[0];
    for (int axis = 0; axis < array.type.rank(); ++axis)
        address = step_along(b, array, axis, address, indices[axis], name);
    return address;
}

Value unchecked_address(Builder& b, const TypedValue& array, ValueList indices) {
    Value address = array.scalars[0];
    for (int axis = 0; axis < array.type.rank(); ++axis)
        address = b.element(address, indices[axis], axis_of(array, axis).stride);
    return address;
}

TypedValue view(Builder& b, const TypedValue& array, llvm::ArrayRef<Subscript> subscripts, std::string_view name) {
    if (subscripts.empty()) return array;
    const ArrayKind kind = array.type.array_kind();
    Value address = array.scalars[0];
    llvm::SmallVector<Axis, max_rank> kept;
    for (int number = 0; number < array.type.rank(); ++number) {
        Axis axis = axis_of(array, number);
        if (number >= std::ssize(subscripts)) {
            kept.push_back(axis);
        } else if (const Value* index = std::get_if<Value>(&subscripts[number])) {
            address = step_along(b, array, number, address, *index, name);
        } else if (is_indexed(kind) || (is_fabric(kind) && number == 0)) {
            throw CompileError(b.location,
                               fmt::format("cannot slice '{}', which is {}: its elements are not evenly spaced", name,
                                           array.type.name()));
        } else {
            const Value stride = axis.stride;
            address = b.element(address, narrow(b, axis, std::get<Slice>(subscripts[number])), stride);
            kept.push_back(axis);
        }
    }
    if (kept.empty()) throw InternalError("a view must keep an axis");
    return array_term(address, array.type.element(), kept);
}

TypedValue contiguous_array(Builder& b, Value address, const Type& element, ValueList extents) {
    llvm::SmallVector<Axis, max_rank> axes(extents.size());
    Value stride = b.i32(element.size());
    for (size_t axis = extents.size(); axis-- > 0;) {
        axes[axis] = {extents[axis], stride};
        stride = b.mul(stride, extents[axis]);
    }
    return array_term(address, element, axes);
}

Value emit_binary_search(Builder& b, Value count, Value target, llvm::function_ref<Value(Value)> key) {
    return b.loop(count, {b.i32(0), count}, [&](Value, ValueList carried) {
        const Value half = b.shr(carried[1], b.i32(1));
        const Value middle = b.add(carried[0], half), left = b.sub(carried[1], half);
        const Value is_reached = b.le(key(middle), target);
        return Values{b.gt(left, b.i32(1)), b.select(is_reached, middle, carried[0]), left};
    })[0];
}

}  // namespace weft::ir
