#include "runtime/repl/numpy/ndarray.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

#include "frontend/interpreter/iterators.h"
#include "frontend/interpreter/typed_constant.h"
#include "frontend/interpreter/types.h"
#include "runtime/array/array.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/repl/warp/array_object.h"
#include "runtime/repl/warp/values.h"

namespace weft::repl {
namespace {

using frontend::TextStyle;

constexpr size_t max_rank = 32;

std::string format_shape(llvm::ArrayRef<int64_t> shape) { return runtime::format_tuple(shape.vec()); }

Extents get_contiguous_strides(llvm::ArrayRef<int64_t> shape, int64_t item_size) {
    Extents strides(shape.size());
    for (size_t axis = shape.size(); axis-- > 0; item_size *= std::max<int64_t>(shape[axis], 1))
        strides[axis] = item_size;
    return strides;
}

/// Makes the components of a vector or matrix element further axes.
NdView expand_components(NdView view) {
    if (!view.element.is_numeric()) return view;
    const Extents components(view.element.shape().begin(), view.element.shape().end());
    view.element = view.element.scalar();
    view.shape.append(components);
    view.strides.append(get_contiguous_strides(components, view.element.size()));
    return view;
}

NdView make_contiguous(const EvalContext& here, const NdView& view) {
    if (view.is_contiguous()) return view;
    const NdView copy = allocate_view(here, view.element, view.shape);
    copy_elements(here, copy, view);
    return copy;
}

/// `np.float32`, or the `dtype` of an array.
class DataType final : public HeapObject {
public:
    DataType(ir::Type of, bool scalar_class) : type_(std::move(of)), is_scalar_class_(scalar_class) {}

    std::string describe() const override { return "the NumPy type " + type_.name(); }
    std::optional<ir::Type> get_named_type() const override { return type_; }
    Object call(const Call& call) override {
        call.require_max_arguments(1);
        const NdView source = to_view(call, call.values.empty() ? Integer(0) : call.values[0]),
                     result = allocate_view(call, type_, source.shape);
        copy_elements(call, result, source);
        return make_result(call, result);
    }
    std::optional<Object> attribute(const EvalContext& here, std::string_view name) override {
        if (name == "itemsize") return Integer(type_.size());
        if (name == "name" || name == "__name__") return make_text(here, type_.name());
        if (name == "type") return Object(here.session.make<DataType>(type_, true));
        if (name == "__instancecheck__") return find_library_method(here, "numpy", "_is_scalar_of_type", *this);
        if (name != "kind") return std::nullopt;
        if (!type_.is_numeric()) return std::string_view("V");
        return std::string_view(type_ == ir::Scalar::Bool       ? "b"
                                : ir::is_float(type_.scalar())  ? "f"
                                : ir::is_signed(type_.scalar()) ? "i"
                                                                : "u");
    }
    /// A `dtype` equals whatever names it, such as `float` or `"float64"`.
    std::optional<Object> apply_operator(const EvalContext& here, frontend::Operator op, frontend::OperandRole,
                                         const Object& other) override {
        const bool is_name = other.as<frontend::LibraryFunction>() || other.as<std::string_view>();
        if (is_scalar_class_ || !is_name || (op != frontend::Operator::Eq && op != frontend::Operator::Ne))
            return std::nullopt;
        return (as_type(call_library(here, "numpy", "dtype", {other})) == type_) == (op == frontend::Operator::Eq);
    }
    std::optional<std::string> format(const EvalContext&, TextStyle style) override {
        if (is_scalar_class_) return fmt::format("<class 'numpy.{}'>", type_.name());
        return style == TextStyle::Str ? type_.name() : fmt::format("dtype('{}')", type_.name());
    }

private:
    ir::Type type_;
    bool is_scalar_class_;
};

/// Collects the numbers of nested sequences in row-major order.
class Flattener {
public:
    explicit Flattener(const EvalContext& here) : here_(here) {}

    NdView run(const Object& object) {
        visit(object, 0);
        const NdView view = allocate_view(here_, type_.value_or(ir::Scalar::F64), shape_);
        for (const auto& [index, number] : llvm::enumerate(numbers_))
            runtime::store_number(number.converted(*type_), view.data + index * view.element.size());
        return view;
    }

private:
    void require_extent(size_t axis, std::optional<int64_t> extent) {
        if (extent && axis == shape_.size() && !is_shape_known_ && axis < max_rank) return shape_.push_back(*extent);
        if (extent ? axis >= shape_.size() || shape_[axis] != *extent : axis != shape_.size())
            raise_error(here_.at, "ValueError",
                        "the sequences at depth {} have different lengths, so they cannot form an array", axis);
        is_shape_known_ |= !extent;
    }

    void add(ir::Constant number) {
        type_ = type_ ? promote_types(*type_, number.type) : number.type;
        numbers_.push_back(number);
    }

    void visit(const Object& object, size_t depth) {
        if (const auto* typed = object.as<frontend::TypedConstant>()) {
            for (const int extent : typed->type.shape()) require_extent(depth++, extent);
            for (const ir::Constant part : typed->parts) add(part);
        } else if (object.as<NdArray>() || object.as<ArrayObject>()) {
            const NdView view = make_contiguous(here_, to_view(here_, object));
            if (!view.element.is_numeric()) throw_type_error(here_, object, "an array of numbers");
            for (const int64_t extent : view.shape) require_extent(depth++, extent);
            for (int64_t index = 0; index < view.get_size(); ++index)
                add(runtime::load_number(view.element.scalar(), view.data + index * view.element.size()));
        } else if (const std::optional<ir::Constant> number = as_constant(here_, object)) {
            add(*number);
        } else if (object.as<HeapObject>() && !object.as<frontend::Dictionary>() && !object.as<frontend::Generator>()) {
            const Objects rows = items(here_, object);
            require_extent(depth, rows.size());
            for (const Object& row : rows) visit(row, depth + 1);
            return;
        } else {
            require_known(here_, object);
            frontend::fail(here_.at, "without Python, a NumPy array holds only numbers, not {}", describe(object));
        }
        require_extent(depth, std::nullopt);
    }

    EvalContext here_;
    Extents shape_;
    bool is_shape_known_ = false;
    std::optional<ir::Scalar> type_;
    std::vector<ir::Constant> numbers_;
};

/// Applies integers, slices, None, `...` or a field's name. Returns nothing if `index` has an array or a list.
std::optional<NdView> select_basic(const EvalContext& here, const NdView& array, const Object& index) {
    NdView view{array.element, {}, {}, array.data, array.owner};
    if (const auto* name = index.as<std::string_view>()) {
        const ir::Field* field = array.element.is(ir::Type::Kind::Struct) ? array.element.find_field(*name) : nullptr;
        if (!field) raise_error(here.at, "IndexError", "an array of {} has no field '{}'", array.element.name(), *name);
        return expand_components({field->type, array.shape, array.strides, array.data + field->offset, array.owner});
    }
    const auto* tuple = index.as<frontend::Sequence>();
    const llvm::ArrayRef<Object> indices =
        tuple && tuple->kind == frontend::Sequence::Kind::Tuple ? llvm::ArrayRef(tuple->values) : llvm::ArrayRef(index);
    const auto is_ellipsis = [](const Object& item) { return is_library_function(item, "..."); };
    const auto is_advanced = [](const Object& item) {
        return item.as<frontend::Sequence>() || item.as<frontend::RangeObject>() ||
               (item.as<NdArray>() && !as_number(item));
    };
    if (llvm::any_of(indices, is_advanced)) return std::nullopt;
    const size_t used_count =
        llvm::count_if(indices, [&](const Object& item) { return !item.is_none() && !is_ellipsis(item); });
    if (used_count > array.shape.size() || llvm::count_if(indices, is_ellipsis) > 1)
        raise_error(here.at, "IndexError", "too many indices for an array of shape {}", format_shape(array.shape));
    size_t axis = 0;
    const auto keep_axes = [&](size_t end) {
        for (; axis < end; ++axis) view.shape.push_back(array.shape[axis]), view.strides.push_back(array.strides[axis]);
    };
    for (const Object& item : indices) {
        if (item.is_none()) {
            view.shape.push_back(1), view.strides.push_back(0);
        } else if (is_ellipsis(item)) {
            keep_axes(axis + array.shape.size() - used_count);
        } else if (const auto* slice = item.as<frontend::SliceObject>()) {
            const frontend::SliceObject::Span span = slice->get_span(here, array.shape[axis]);
            if (span.count > 0) view.data += span.start * array.strides[axis];
            view.shape.push_back(span.count),
                view.strides.push_back((span.count > 1 ? span.step : 1) * array.strides[axis++]);
        } else {
            const int64_t position = to_integer(here, item), extent = array.shape[axis];
            if (position < -extent || position >= extent)
                raise_error(here.at, "IndexError", "index {} is out of bounds for axis {} with size {}", position, axis,
                            extent);
            view.data += (position < 0 ? position + extent : position) * array.strides[axis++];
        }
    }
    keep_axes(array.shape.size());
    return view;
}

/// Arguments: an array, a shape and strides. Library code must keep the view within the array.
Object restride_array(const Call& call) {
    NdView view = get_ndarray(call, 0);
    view.shape = Extents(llvm::ArrayRef(to_extents(call, get_argument(call, 1))));
    view.strides = get_argument(call, 2).is_none() ? get_contiguous_strides(view.shape, view.element.size())
                                                   : Extents(llvm::ArrayRef(to_extents(call, call.values[2])));
    return call.session.make<NdArray>(std::move(view));
}

/// Arguments: a view, a contiguous int64 array of byte offsets, and a contiguous array with a copy of the view's shape
/// for each offset. Copies from the shifted views to that array, or the reverse.
template <bool is_gather>
void transfer_indexed(const Call& call) {
    NdView shifted = get_ndarray(call, 0), packed = shifted;
    const NdArray& offsets = get_ndarray(call, 1);
    const int64_t byte_count = shifted.get_size() * shifted.element.size();
    packed.strides = get_contiguous_strides(packed.shape, packed.element.size());
    packed.data = get_ndarray(call, 2).data;
    packed.owner = get_ndarray(call, 2).owner;
    const bool is_contiguous = shifted.is_contiguous();
    for (const int64_t offset : std::span(reinterpret_cast<const int64_t*>(offsets.data), offsets.get_size())) {
        shifted.data = get_ndarray(call, 0).data + offset;
        const NdView &target = is_gather ? packed : shifted, &source = is_gather ? shifted : packed;
        is_contiguous ? void(std::copy_n(source.data, byte_count, target.data)) : copy_elements(call, target, source);
        packed.data += byte_count;
    }
}

Object convert_to_list(const EvalContext& here, const Object& array) {
    if (const std::optional<Object> number = as_number(array)) return *number;
    const frontend::Heap::Scope temporaries(here.session.heap);
    Objects rows = items(here, array);
    for (Object& row : rows) row = convert_to_list(here, row);
    return new_sequence(here, frontend::Sequence::Kind::List, std::move(rows));
}

void set_print_options(const Call& call) {
    constexpr int64_t max_precision = 30;
    get_session(call).print_options = {static_cast<int>(std::clamp<int64_t>(get_integer(call, 0), 0, max_precision)),
                                       get_flag(call, 1), get_integer(call, 2),
                                       static_cast<size_t>(get_integer(call, 3))};
}

constexpr LibraryEntry ndarray_functions[] = {
    {"allocate_ndarray", 2,
     [](const Call& call) -> Object {
         return call.session.make<NdArray>(
             allocate_view(call, to_type(call, get_argument(call, 1)), to_extents(call, get_argument(call, 0))));
     }},
    {"convert_to_ndarray", 1,
     [](const Call& call) -> Object {
         const NdArray* array = get_argument(call, 0).as<NdArray>();
         return array && !array->is_scalar ? call.values[0] : call.session.make<NdArray>(to_view(call, call.values[0]));
     }},
    {"get_ndarray_kind", 1,
     [](const Call& call) -> Object {
         const NdArray* array = get_argument(call, 0).as<NdArray>();
         return std::string_view(!array ? "" : array->is_scalar ? "scalar" : "array");
     }},
    {"make_data_type", 2,
     [](const Call& call) -> Object {
         return call.session.make<DataType>(to_type(call, get_argument(call, 0)), get_flag(call, 1));
     }},
    {"is_contiguous", 1, [](const Call& call) -> Object { return get_ndarray(call, 0).is_contiguous(); }},
    {"restride", 3, restride_array},
    {"broadcast", 2,
     [](const Call& call) -> Object {
         return call.session.make<NdArray>(
             broadcast_view(call, to_view(call, get_argument(call, 0)), to_extents(call, get_argument(call, 1))));
     }},
    {"gather", 3, return_none<transfer_indexed<true>>},
    {"scatter", 3, return_none<transfer_indexed<false>>},
    {"convert_to_list", 1, [](const Call& call) { return convert_to_list(call, get_argument(call, 0)); }},
    {"set_print_options", 4, return_none<set_print_options>},
};

}  // namespace

std::span<const LibraryEntry> get_ndarray_functions() { return ndarray_functions; }

int64_t NdView::get_size() const { return std::ranges::fold_left(shape, int64_t{1}, std::multiplies()); }

bool NdView::is_contiguous() const {
    const Extents expected = get_contiguous_strides(shape, element.size());
    return llvm::all_of(llvm::seq(shape.size()),
                        [&](size_t axis) { return shape[axis] == 1 || strides[axis] == expected[axis]; });
}

NdView allocate_view(const EvalContext& here, const ir::Type& element, llvm::ArrayRef<int64_t> shape) {
    int64_t byte_count = element.size();
    for (const int64_t extent : shape) {
        if (extent < 0 || llvm::MulOverflow(byte_count, std::max<int64_t>(extent, 1), byte_count))
            raise_error(here.at, "ValueError", "invalid shape {} for an array", format_shape(shape));
    }
    if (llvm::is_contained(shape, 0)) byte_count = element.size();
    const std::shared_ptr<void> memory(std::calloc(byte_count, 1), std::free);
    if (!memory)
        raise_error(here.at, "MemoryError", "cannot allocate {} bytes for an array of shape {}", byte_count,
                    format_shape(shape));
    here.session.heap.add_pressure(byte_count);
    return {element, Extents(shape), get_contiguous_strides(shape, element.size()),
            static_cast<std::byte*>(memory.get()), memory};
}

NdView to_view(const EvalContext& here, const Object& object) {
    if (const NdArray* array = object.as<NdArray>()) return *array;
    if (const ArrayObject* array = object.as<ArrayObject>()) return *view_as_ndarray(here, array->array).as<NdArray>();
    return Flattener(here).run(object);
}

Object make_result(const EvalContext& here, NdView view) {
    const bool is_scalar = view.shape.empty() && view.element.is_numeric();
    return here.session.make<NdArray>(std::move(view), is_scalar);
}

Object view_as_ndarray(const EvalContext& here, const Array& array) {
    require_effects_allowed(here);
    const Array source =
        array.device().is_cpu() && array.type().array_kind() == ArrayKind::Plain ? array : runtime::on_host(array);
    const std::shared_ptr<void> data = share_data(source);
    const Shape shape = source.shape();
    return here.session.make<NdArray>(
        expand_components({source.state().type.element(), Extents(shape.begin(), shape.end()),
                           Extents(source.strides().begin(), source.strides().begin() + shape.rank()),
                           static_cast<std::byte*>(data.get()), data}));
}

const NdArray& get_ndarray(const Call& call, size_t index) {
    const NdArray* array = get_argument(call, index).as<NdArray>();
    if (!array) throw_type_error(call, call.values[index], "a NumPy array");
    return *array;
}

NdView broadcast_view(const EvalContext& here, NdView view, llvm::ArrayRef<int64_t> shape) {
    Extents strides(shape.size());
    for (size_t back = 1; back <= view.shape.size(); ++back) {
        const size_t axis = view.shape.size() - back;
        if (view.shape[axis] == 1) continue;
        if (back > shape.size() || shape[shape.size() - back] != view.shape[axis])
            raise_error(here.at, "ValueError", "cannot broadcast an array of shape {} to the shape {}",
                        format_shape(view.shape), format_shape(shape));
        strides[shape.size() - back] = view.strides[axis];
    }
    view.shape = Extents(shape);
    view.strides = std::move(strides);
    return view;
}

std::optional<Object> NdArray::get_number() const {
    return shape.empty() && element.is_numeric()
               ? std::optional(frontend::python_number(runtime::load_number(element.scalar(), data)))
               : std::nullopt;
}

std::optional<Object> NdArray::attribute(const EvalContext& here, std::string_view name) {
    if (name == "shape") return make_extents(here, shape);
    if (name == "strides") return make_extents(here, strides);
    if (name == "ndim") return Integer(std::ssize(shape));
    if (name == "size") return Integer(get_size());
    if (name == "itemsize") return Integer(element.size());
    if (name == "nbytes") return Integer(get_size() * element.size());
    if (name == "dtype") return Object(here.session.make<DataType>(element, false));
    if (name == "__class__")
        return is_scalar ? Object(here.session.make<DataType>(element, true))
                         : get_session(here).find_member(here, "numpy", "ndarray");
    if (name == "T") return call_library(here, "numpy", "transpose", {*this});
    return find_library_method(here, "numpy", fmt::format("_ndarray_{}", name), *this);
}

std::vector<std::string> NdArray::attribute_names() const {
    return {"T",   "all",  "any", "argmax", "argmin",  "astype", "copy",  "dtype", "fill", "flatten", "item",
            "max", "mean", "min", "ndim",   "reshape", "round",  "shape", "size",  "std",  "sum",     "tolist"};
}

Object NdArray::subscript(const EvalContext& here, const Object& index) {
    const std::optional<NdView> view = select_basic(here, *this, index);
    if (!view) return call_library(here, "numpy", "_get_indexed", {*this, index});
    if (!view->shape.empty() || !view->element.is_numeric()) return here.session.make<NdArray>(*view);
    const NdView copy = allocate_view(here, view->element, {});
    std::copy_n(view->data, copy.element.size(), copy.data);
    return make_result(here, copy);
}

void NdArray::set_item(const EvalContext& here, const Object& index, const Object& value) {
    if (is_scalar) return HeapObject::set_item(here, index, value);
    if (const std::optional<NdView> view = select_basic(here, *this, index))
        return copy_elements(here, *view, to_view(here, value));
    call_library(here, "numpy", "_set_indexed", {*this, index, value});
}

std::optional<Objects> NdArray::items(const EvalContext& here) {
    if (shape.empty()) return std::nullopt;
    Objects rows;
    for (int64_t index = 0; index < shape[0]; ++index) rows.push_back(subscript(here, Integer(index)));
    return rows;
}

bool NdArray::get_truth(const EvalContext& here) {
    if (get_size() != 1 || !element.is_numeric())
        raise_error(here.at, "ValueError", "the truth value of an array of shape {} is ambiguous; use .any() or .all()",
                    format_shape(shape));
    return runtime::load_number(element.scalar(), data).as_float() != 0;
}

std::optional<std::string> NdArray::format(const EvalContext& here, TextStyle style) {
    const bool is_repr = style == TextStyle::Repr;
    if (const std::optional<Object> number = get_number(); number && (is_scalar || !is_repr)) {
        const std::string text = number->as<double>() ? format_float(runtime::load_number(element.scalar(), data))
                                                      : to_string(here, *number);
        return !is_repr             ? text
               : number->as<bool>() ? fmt::format("np.{}_", text)
                                    : fmt::format("np.{}({})", element.name(), text);
    }
    runtime::PrintOptions options = get_session(here).print_options;
    options.prefix = is_repr ? "array(" : "";
    const int64_t size = get_size();
    std::string text = size == 0 ? std::string(options.prefix) + "[]"
                                 : runtime::format_elements(element, {shape.begin(), shape.end()},
                                                            make_contiguous(here, *this).data, options);
    if (!is_repr) return text;
    std::string details =
        (size == 0 && shape.size() > 1) || size > options.threshold ? "shape=" + format_shape(shape) : "";
    if (size == 0 || (element != ir::Scalar::F64 && element != ir::Scalar::I64 && element != ir::Scalar::Bool))
        details += fmt::format("{}dtype={}", details.empty() ? "" : ", ", element.name());
    if (details.empty()) return text + ")";
    const bool fits = text.size() - (text.rfind('\n') + 1) + details.size() + 3 <= options.line_width;
    return fmt::format("{},{}{})", text, fits ? " " : "\n      ", details);
}

}  // namespace weft::repl
