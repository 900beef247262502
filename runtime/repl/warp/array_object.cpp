#include "runtime/repl/warp/array_object.h"

#include "builtins/core/registry.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "runtime/array/array.h"
#include "runtime/array/value.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/io/npy_header.h"
#include "runtime/io/npz.h"
#include "runtime/repl/numpy/ndarray.h"
#include "runtime/repl/warp/values.h"
#include "weft/files.h"
#include "weft/primitives.h"

namespace weft::repl {
namespace {

/// A view of `array`. `is_element` is set if `index` selects one element, which is then the view's only one.
Array select_view(const EvalContext& here, Array array, const Object& index, bool& is_element) {
    const Objects indices = index.as<frontend::Sequence>() ? items(here, index) : Objects{index};
    if (std::ssize(indices) > array.shape().rank())
        runtime::throw_argument_error("{} indices for {}", indices.size(), array.type().name());
    int axis = 0;
    is_element = false;
    for (const Object& item : indices) {
        if (const auto* slice = item.as<frontend::SliceObject>()) {
            const auto bound = [&](size_t n) {
                return slice->bounds[n].is_none() ? std::nullopt : std::optional(to_integer(here, slice->bounds[n]));
            };
            array = array.slice(axis++, {bound(0), bound(1), bound(2).value_or(1)});
        } else if (!as_number(item)) {
            runtime::throw_argument_error("invalid array index {}; expected an integer or a slice",
                                          to_string(here, item, frontend::TextStyle::Repr));
        } else if (array.shape().rank() > 1) {
            array = array.at(axis, to_integer(here, item));
        } else {
            const int64_t position = runtime::wrapped_index(to_integer(here, item), array.size());
            array = array.slice(0, {position, position + 1});
            is_element = true;
        }
    }
    return array;
}

/// A number fills every component.
void fill_array(const EvalContext& here, const Array& array, const Object& object) {
    const ir::Type& element = array.state().type.element();
    const bool is_number = as_number(object) && element.is_numeric();
    const Value value = to_value(here, object, is_number ? element.scalar() : element);
    if (is_number) return array.fill(Argument(value.bytes().data(), {array.element().scalar(), value.bytes().size()}));
    array.fill(value);
}

Type get_element_type(const Call& call, size_t index) {
    return runtime::to_public(to_type(call, get_argument(call, index)));
}

/// Counts the memory of a new array toward the next collection of cycles.
Object adopt_array(const EvalContext& here, const Array& array) {
    here.session.heap.add_pressure(array.size() * array.element().size());
    return make_array_object(here, array);
}

/// Arguments: the element type, the shape and the device.
Object allocate_array(const Call& call) {
    require_effects_allowed(call);
    return adopt_array(call, to_device(call, get_argument(call, 2))
                                 .zeros(get_element_type(call, 0), to_extents(call, get_argument(call, 1))));
}

/// Arguments: a NumPy array and an element type, whose components are the array's contiguous trailing axes.
Object wrap_ndarray(const Call& call) {
    const NdArray& source = get_ndarray(call, 0);
    const Type element = get_element_type(call, 1);
    const llvm::ArrayRef<int64_t> shape = source.shape;
    const std::span<const int> components = element.is_numeric() ? element.shape() : std::span<const int>();
    const ir::Type expected =
        element.is_numeric() ? ir::Type(runtime::to_ir(element.scalar())) : runtime::to_ir(element);
    if (shape.size() <= components.size() || !std::ranges::equal(shape.take_back(components.size()), components) ||
        source.element != expected || !source.is_contiguous())
        runtime::throw_argument_error("an array of shape {} cannot hold elements of type {}",
                                      runtime::format_tuple(shape.vec()), element.name());
    return adopt_array(
        call, Device().wrap({source.data, element, shape.drop_back(components.size()).vec(), {}, source.owner}));
}

/// Arguments: the element type, a list of values and the device.
Object create_from_values(const Call& call) {
    const Type element = get_element_type(call, 0);
    std::vector<Value> values;
    for (const Object& item : items(call, get_argument(call, 1)))
        values.push_back(to_value(call, item, runtime::to_ir(element)));
    return adopt_array(call, to_device(call, get_argument(call, 2)).array_of(element, values));
}

/// Arguments: an array, another element type and the new shape. The result shares the array's memory.
Object reinterpret_array(const Call& call) {
    const Array& array = get_array(call);
    const Type element = get_element_type(call, 1);
    const Shape shape = to_extents(call, get_argument(call, 2));
    if (!array.is_contiguous() || shape.size() * element.size() != array.size() * array.element().size() ||
        !element.is_numeric() || !array.element().is_numeric())
        runtime::throw_argument_error("cannot view {} of shape {} as {}", array.type().name(), to_string(array.shape()),
                                      element.name());
    const auto wrap = [&](const Array& source) {
        const std::shared_ptr<void> data = share_data(source);
        return source.device().wrap({data.get(), element, shape, {}, data});
    };
    return make_array_object(
        call, array.has_grad() && element.has_floats() ? wrap(array).with_grad(wrap(array.grad())) : wrap(array));
}

Object create_indexed(const Call& call) {
    std::vector<std::optional<Array>> indices;
    for (size_t index = 1; index < call.values.size(); ++index) indices.push_back(find_array(call, index));
    return make_array_object(call, Array::indexed(get_array(call), indices));
}

/// Arguments: a path and an element type or None. Returns None for a file of structs whose type is not given.
Object load_array(const Call& call) {
    const std::string path = get_text(call, 0), bytes = runtime::ArrayPath(path).read();
    return runtime::with_error_context("file", path, [&] {
        if (!get_argument(call, 1).is_none())
            return adopt_array(call, from_npy(Device(), bytes, get_element_type(call, 1)));
        const runtime::npy::Contents contents = runtime::npy::parse(bytes);
        if (!contents.dtype.scalar) return Object();
        const Object loaded = view_as_ndarray(call, from_npy(Device(), bytes));
        return contents.shape.empty() ? call_library(call, "numpy", "reshape", {loaded, new_tuple(call, {})}) : loaded;
    });
}

/// Arguments: a path and a contiguous NumPy array.
void save_ndarray(const Call& call) {
    require_effects_allowed(call);
    const NdArray& array = get_ndarray(call, 1);
    // `save_npy` converts or rejects what NumPy has no type for, but it needs a rank from 1 to 4.
    if (!array.element.is_numeric() || array.element == ir::Scalar::BF16) {
        const Shape shape = std::span<const int64_t>(array.shape);
        return save_npy(Device().wrap({array.data, runtime::to_public(array.element), shape}), get_text(call, 0));
    }
    write_file(get_text(call, 0),
               runtime::npy::header(array.element, {array.shape.begin(), array.shape.end()})
                   .append(reinterpret_cast<const char*>(array.data), array.get_size() * array.element.size()));
}

ReductionOptions get_reduction_options(const Call& call, size_t first) {
    const auto find = [&](size_t index) {
        return get_argument(call, index).is_none() ? std::nullopt : std::optional(get_integer(call, index));
    };
    return {find(first), find(first + 1)};
}

constexpr LibraryEntry array_functions[] = {
    {"allocate_array", 3, allocate_array},
    {"wrap_ndarray", 2, wrap_ndarray},
    {"create_from_values", 3, create_from_values},
    {"reinterpret_array", 3, reinterpret_array},
    {"create_indexed", LibraryEntry::any_number, create_indexed},
    {"load_array", 2, load_array},
    {"save_ndarray", 2, return_none<save_ndarray>},
    {"view_as_ndarray", 1, [](const Call& call) { return view_as_ndarray(call, get_array(call)); }},
    {"infer_type", 1,
     [](const Call& call) {
         return infer_type(get_argument(call, 0))
             .transform([](const ir::Type& type) { return Object(type); })
             .value_or(Object());
     }},
    {"fill_array", 2, return_none<[](const Call& call) { fill_array(call, get_array(call), get_argument(call, 1)); }>},
    {"zero_array", 1, return_none<[](const Call& call) { get_array(call).zero(); }>},
    {"copy_array", 2, return_none<[](const Call& call) { get_array(call).copy_from(get_array(call, 1)); }>},
    {"clone_array", 1, [](const Call& call) { return adopt_array(call, get_array(call).clone()); }},
    {"reshape_array", 2,
     [](const Call& call) {
         return make_array_object(call, get_array(call).reshaped(to_extents(call, get_argument(call, 1))));
     }},
    {"swap_axes", 3,
     [](const Call& call) {
         return make_array_object(call, get_array(call).transposed(get_integer(call, 1), get_integer(call, 2)));
     }},
    {"scan_array", 3, return_none<[](const Call& call) {
         scan(get_array(call), get_array(call, 1), static_cast<ScanKind>(get_flag(call, 2)));
     }>},
    {"sum_array", 4,
     return_none<[](const Call& call) { sum(get_array(call), get_array(call, 1), get_reduction_options(call, 2)); }>},
    {"multiply_inner", 5, return_none<[](const Call& call) {
         inner_product(get_array(call), get_array(call, 1), get_array(call, 2), get_reduction_options(call, 3));
     }>},
    {"cast_array", 2, return_none<[](const Call& call) { cast(get_array(call), get_array(call, 1)); }>},
    {"sort_pairs", 3,
     return_none<[](const Call& call) { sort_pairs(get_array(call), get_array(call, 1), get_integer(call, 2)); }>},
};

}  // namespace

std::span<const LibraryEntry> get_array_functions() { return array_functions; }

Object make_array_object(const EvalContext& here, const Array& array) {
    require_effects_allowed(here);
    return here.session.make<ArrayObject>(array);
}

const Array& get_array(const Call& call, size_t index) {
    require_effects_allowed(call);
    const ArrayObject* object = get_argument(call, index).as<ArrayObject>();
    if (!object) throw_type_error(call, call.values[index], "a wp.array");
    return object->array;
}

std::optional<Array> find_array(const Call& call, size_t index) {
    return get_argument(call, index).is_none() ? std::nullopt : std::optional(get_array(call, index));
}

std::optional<ir::Type> ArrayObject::get_value_type() const { return array.state().type; }

std::optional<Object> ArrayObject::attribute(const EvalContext& here, std::string_view name) {
    const Shape shape = array.shape();
    if (name == "shape") return make_extents(here, std::vector<int64_t>(shape.begin(), shape.end()));
    if (name == "size") return Integer(shape.size());
    if (name == "ndim") return Integer(shape.rank());
    if (name == "dtype") return array.state().type.element();
    if (name == "device") return call_library(here, "warp", "get_device", {make_text(here, array.device().name())});
    if (name == "requires_grad") return array.has_grad();
    if (name == "is_contiguous") return array.is_contiguous();
    if (name == "strides") return make_extents(here, std::vector<int64_t>(std::from_range, array.strides()));
    if (name == "grad") {
        if (array.has_grad() && gradient_.is_none()) gradient_ = make_array_object(here, array.grad());
        return gradient_;
    }
    if (name == "tangent") {
        SessionState& session = get_session(here);
        if (!session.tangents) session.tangents.emplace();
        if (!runtime::active_tangents) session.tangent_scope.emplace(*session.tangents);
        return make_array_object(here, session.tangents->get(array));
    }
    return find_library_method(here, "warp", fmt::format("_array_{}", name), *this);
}

void ArrayObject::set_attribute(const EvalContext& here, std::string_view name, const Object& value) {
    require_effects_allowed(here);
    if (name != "grad" && name != "requires_grad") return HeapObject::set_attribute(here, name, value);
    if (name == "grad" && !value.is_none()) {
        replace(array.with_grad(get_array({here, {value}})));
        gradient_ = value;
    } else if (!truth(here, value)) {
        runtime::ArrayState state = array.state();
        state.grad.reset();
        replace(runtime::make_array(std::move(state)));
    } else if (!array.has_grad()) {
        replace(array.with_grad());
    }
}

std::vector<std::string> ArrayObject::attribute_names() const {
    return {"assign", "contiguous", "device",  "dtype", "fill_",   "flatten", "grad",          "is_contiguous",
            "list",   "max",        "mean",    "min",   "ndim",    "numpy",   "requires_grad", "reshape",
            "shape",  "size",       "strides", "sum",   "tangent", "to",      "transpose",     "view",
            "zero_"};
}

Object ArrayObject::subscript(const EvalContext& here, const Object& index) {
    bool is_element = false;
    const Array view =
        select_view(here, array.type().array_kind() == ArrayKind::Plain ? array : array.clone(), index, is_element);
    if (!is_element) return make_array_object(here, view);
    const Object element = to_object(here, runtime::element_of(view, 0));
    return as_number(element).value_or(element);
}

void ArrayObject::set_item(const EvalContext& here, const Object& index, const Object& value) {
    require_effects_allowed(here);
    if (array.type().array_kind() != ArrayKind::Plain) {
        ArrayObject& copy = here.session.make<ArrayObject>(array.clone());
        copy.set_item(here, index, value);
        return array.copy_from(copy.array);
    }
    bool is_element = false;
    const Array view = select_view(here, array, index, is_element);
    if (is_element || as_number(value) || value.as<frontend::TypedConstant>()) return fill_array(here, view, value);
    call_library(here, "warp", "_array_assign", {make_array_object(here, view), value});
}

std::optional<Objects> ArrayObject::items(const EvalContext& here) {
    const Object source = array.device().is_cpu() && array.type().array_kind() == ArrayKind::Plain
                              ? *this
                              : make_array_object(here, runtime::on_host(array));
    Objects rows;
    for (int64_t index = 0; index < array.shape()[0]; ++index)
        rows.push_back(frontend::subscript(here, source, Integer(index)));
    return rows;
}

std::optional<Object> ArrayObject::apply_operator(const EvalContext& here, frontend::Operator op,
                                                  frontend::OperandRole role, const Object& other) {
    using enum frontend::OperandRole;
    if (op >= frontend::Operator::Eq && role != Unary) return std::nullopt;
    const Object function = here.session.make<frontend::BuiltinFunction>(builtins::operator_named(builtin_name(op)));
    const Objects operands = role == Unary   ? Objects{*this}
                             : role == Right ? Objects{other, *this}
                                             : Objects{*this, other};
    return call_library(here, "warp", "_apply_operator",
                        {function, new_tuple(here, operands), role == InPlace ? Object(*this) : Object()});
}

std::optional<std::string> ArrayObject::format(const EvalContext& here, frontend::TextStyle style) {
    if (style == frontend::TextStyle::Repr)
        return fmt::format("array(shape={}, dtype={})", to_string(array.shape()), array.element().name());
    return array.element().is_numeric() ? to_string(here, view_as_ndarray(here, array)) : to_string(array);
}

}  // namespace weft::repl

weft::frontend::Object weft::runtime::SessionState::create_array(const builtins::Pattern& pattern,
                                                                 const frontend::Call& call) {
    if (ir::is_fabric(pattern.type.array_kind()))
        frontend::fail(call.at, "a fabric array cannot be created without Python");
    return frontend::call(
        *find_member(call, "warp",
                     ir::is_indexed(pattern.type.array_kind()) ? "_create_indexed_array" : "_create_array"),
        call);
}
