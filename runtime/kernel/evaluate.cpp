#include "runtime/kernel/evaluate.h"

#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/io/npy.h"
#include "runtime/io/npz.h"
#include "runtime/kernel/object_values.h"
#include "weft/files.h"

namespace weft {
namespace runtime {
namespace {

using frontend::EvaluatedValue;
using Kind = ir::Type::Kind;

bool creates_object(const EvaluatedValue& datum) {
    const auto* call = as<EvaluatedValue::Call>(datum);
    return call && llvm::is_contained(get_object_constructor_names(), call->function);
}

std::string description(const EvaluatedValue& datum) {
    if (const auto* typed = as<EvaluatedValue::TypedConstant>(datum)) return typed->type.name();
    if (const auto* record = as<EvaluatedValue::StructConstant>(datum)) return record->type.name();
    if (const auto* list = as<EvaluatedValue::List>(datum)) return fmt::format("a list of {}", list->items.size());
    if (const auto* type = as<ir::Type>(datum)) return "the type " + type->name();
    if (as<EvaluatedValue::Number>(datum)) return "a number";
    if (as<EvaluatedValue::Call>(datum)) return creates_object(datum) ? "an id" : "an array";
    if (as<EvaluatedValue::Kernel>(datum)) return "a kernel";
    return as<std::string>(datum) ? "a string" : "None";
}

[[noreturn]] void throw_type_mismatch(std::string_view expected, const EvaluatedValue& datum) {
    throw_argument_error("expected {}, got {}", expected, description(datum));
}

ir::Constant number_in(const EvaluatedValue& datum, std::string_view expected) {
    const auto* typed = as<EvaluatedValue::TypedConstant>(datum);
    if (typed && typed->type.is(Kind::Scalar)) return typed->parts.front();
    if (!as<EvaluatedValue::Number>(datum)) throw_type_mismatch(expected, datum);
    return as<EvaluatedValue::Number>(datum)->constant;
}

/// The type that Warp infers for a value that is not an array. A list has that of its items, floats winning.
std::optional<ir::Type> infer_default_type(const EvaluatedValue& datum) {
    if (const auto* typed = as<EvaluatedValue::TypedConstant>(datum)) return typed->type;
    if (const auto* record = as<EvaluatedValue::StructConstant>(datum)) return record->type;
    if (creates_object(datum)) return ir::Scalar::U64;
    if (const auto* number = as<EvaluatedValue::Number>(datum)) {
        const ir::Scalar type = number->constant.type;
        return type == ir::Scalar::Bool ? type : ir::is_float(type) ? ir::Scalar::F32 : ir::Scalar::I32;
    }
    std::optional<ir::Type> type;
    if (const auto* list = as<EvaluatedValue::List>(datum)) {
        for (const EvaluatedValue& item : list->items) {
            if (!type || *type == ir::Type(ir::Scalar::I32)) type = infer_default_type(item);
        }
    }
    return type;
}

/// The lengths of the first list at each depth, and the item under them.
std::pair<std::vector<int64_t>, const EvaluatedValue*> first_lengths(const EvaluatedValue& datum) {
    std::vector<int64_t> lengths;
    const EvaluatedValue* item = &datum;
    while (const auto* list = item ? as<EvaluatedValue::List>(*item) : nullptr) {
        lengths.push_back(std::ssize(list->items));
        item = list->items.empty() ? nullptr : &list->items.front();
    }
    return {lengths, item};
}

/// Visits what lies under nested lists, which must have this shape.
void for_each_item(const EvaluatedValue& datum, std::span<const int64_t> shape,
                   llvm::function_ref<void(const EvaluatedValue&)> visit) {
    if (shape.empty()) return visit(datum);
    const auto* list = as<EvaluatedValue::List>(datum);
    if (!list || std::ssize(list->items) != shape.front())
        throw_type_mismatch(fmt::format("a list of {}", shape.front()), datum);
    for (const EvaluatedValue& item : list->items) for_each_item(item, shape.subspan(1), visit);
}

/// Returns the `.npy` data at `path`, and adds its file to the inputs of `module`.
std::string read_array_input(ModuleState& module, const std::string& path) {
    const ArrayPath source(path);
    std::string contents = source.read();
    const std::scoped_lock lock(module.mutex);
    if (!llvm::is_contained(module.files, source.file)) module.files.push_back(source.file);
    return contents;
}

}  // namespace

std::vector<int64_t> extents_of(const EvaluatedValue& datum) {
    std::vector<int64_t> extents;
    for_each_item(datum, first_lengths(datum).first, [&](const EvaluatedValue& item) {
        extents.push_back(convert_number(number_in(item, "an extent"), ir::Scalar::I64).as_int());
    });
    return extents;
}

Value ValueBuilder::make(const EvaluatedValue& datum, const std::optional<ir::Type>& type) {
    const std::optional<ir::Type> chosen = type || as<EvaluatedValue::List>(datum) ? type : infer_default_type(datum);
    if (!chosen) {
        const Array made = build_array(datum, {});
        return {made.type(), made};
    }
    ValueState value(*chosen);
    write(datum, *chosen, 0, value);
    return make_value(std::move(value));
}

void ValueBuilder::write(const EvaluatedValue& datum, const ir::Type& type, uint32_t offset, ValueState& value) {
    if (creates_object(datum)) {
        const Value object = construct_object(*this, module_, *as<EvaluatedValue::Call>(datum));
        if (type != object.field("id").state().type) throw_type_mismatch(type.name(), datum);
        value.set(offset, type, object.field("id"));
        const std::scoped_lock lock(module_.mutex);
        module_.objects.push_back(object);
    } else if (type.is(Kind::Array)) {
        if (as<EvaluatedValue::None>(datum)) return;
        Array made = build_array(datum, {type.element(), type.rank()});
        const bool lacks_buckets = ir::is_fabric(type.array_kind()) && made.type().array_kind() == ArrayKind::Plain;
        value.set(offset, type, lacks_buckets ? Array::fabric({made}) : made);
    } else if (const auto* path = as<std::string>(datum)) {
        const std::string bytes = read_array_input(module_, *path);
        value.set(offset, type, with_error_context("file", *path, [&] { return value_from_npy(bytes, type); }));
    } else if (type.is_numeric()) {
        write_components(datum, type, offset, value);
    } else {
        const auto* record = as<EvaluatedValue::StructConstant>(datum);
        if (!record || record->type != type) throw_type_mismatch(type.name(), datum);
        for (size_t n = 0; n < record->names.size(); ++n) {
            const ir::Field& field = field_named(type, record->names[n]);
            with_error_context("field", field.name,
                               [&] { write(record->values[n], field.type, offset + field.offset, value); });
        }
    }
}

void ValueBuilder::write_components(const EvaluatedValue& datum, const ir::Type& type, uint32_t offset,
                                    ValueState& value) {
    std::byte* next = value.bytes.data() + offset;
    const auto put = [&](ir::Constant number) {
        store_number(convert_number(number, type.scalar()), next);
        next += ir::size_of(type.scalar());
    };
    if (const auto* typed = as<EvaluatedValue::TypedConstant>(datum)) {
        if (typed->type.with_scalar(type.scalar()) != type) throw_type_mismatch(type.name(), datum);
        for (const ir::Constant part : typed->parts) put(part);
        return;
    }
    if (!type.shape().empty() && !as<EvaluatedValue::List>(datum)) throw_type_mismatch(type.name(), datum);
    for_each_item(datum, std::vector<int64_t>(type.shape().begin(), type.shape().end()),
                  [&](const EvaluatedValue& item) { put(number_in(item, ir::source_name(type.scalar()))); });
}

Array ValueBuilder::build_array(const EvaluatedValue& datum, const ArrayConstraints& constraints) {
    if (creates_object(datum)) throw_type_mismatch("an array", datum);
    if (const auto* call = as<EvaluatedValue::Call>(datum)) return build_from_call(*call, constraints);
    if (as<EvaluatedValue::List>(datum)) return build_from_literal(datum, constraints);
    const auto* path = as<std::string>(datum);
    if (!path) throw_type_mismatch("an array", datum);
    const std::string bytes = read_array_input(module_, *path);
    return with_error_context("file", *path, [&] {
        Array loaded = from_npy(device_, bytes,
                                constraints.element ? std::optional(to_public(*constraints.element)) : std::nullopt);
        if (constraints.rank && loaded.shape().rank() != *constraints.rank) {
            throw_argument_error("expected {}, got an array of shape {}",
                                 ir::Type::array(*constraints.element, *constraints.rank).name(),
                                 to_string(loaded.shape()));
        }
        return loaded;
    });
}

Array ValueBuilder::build_from_call(const EvaluatedValue::Call& call, ArrayConstraints constraints) {
    std::vector<const EvaluatedValue*> positional;
    for (size_t n = 0; n < call.arguments.size(); ++n) {
        const EvaluatedValue& argument = call.arguments[n];
        if (call.keywords[n].empty() || (call.keywords[n] == "shape" && call.function == "zeros")) {
            positional.push_back(&argument);
        } else if (call.keywords[n] != "dtype") {
            throw_argument_error("{}() has no parameter '{}'", call.function, call.keywords[n]);
        } else if (!as<ir::Type>(argument)) {
            throw_type_mismatch("a type for dtype", argument);
        } else {
            constraints.element = *as<ir::Type>(argument);
        }
    }
    if (positional.empty()) throw_argument_error("{}() needs an argument", call.function);

    if (call.function == "zeros") {
        std::vector<int64_t> shape;
        for (const EvaluatedValue* extents : positional) llvm::append_range(shape, extents_of(*extents));
        return device_.zeros(to_public(constraints.element.value_or(ir::Scalar::F32)), shape);
    }
    if (call.function == "fabric") {
        std::vector<Array> buckets;
        buckets.reserve(positional.size());
        for (const EvaluatedValue* bucket : positional) buckets.push_back(build_array(*bucket, constraints));
        return Array::fabric(buckets);
    }
    if (call.function == "array") {
        if (positional.size() > 1) throw_argument_error("array() takes one list or file");
        return build_array(*positional.front(), constraints);
    }
    std::vector<std::optional<Array>> indices;
    for (const EvaluatedValue* index_argument : llvm::drop_begin(positional)) {
        indices.emplace_back();
        if (!as<EvaluatedValue::None>(*index_argument))
            indices.back() = build_array(*index_argument, {ir::Scalar::I32, 1});
    }
    return Array::indexed(build_array(*positional.front(), constraints), indices);
}

Array ValueBuilder::build_from_literal(const EvaluatedValue& datum, const ArrayConstraints& constraints) {
    const ir::Type element =
        constraints.element ? *constraints.element : infer_default_type(datum).value_or(ir::Scalar::F32);
    auto [shape, first] = first_lengths(datum);
    // Bare numbers may be an element's components or, in an array of arrays, its elements.
    const size_t inner = element.is(Kind::Array) ? element.rank() : element.shape().size();
    const size_t own =
        shape.size() - (first && as<EvaluatedValue::Number>(*first) ? std::min(inner, shape.size() - 1) : 0);
    if (constraints.rank && first && shape.size() < static_cast<size_t>(*constraints.rank)) {
        throw_argument_error("expected lists nested {} deep, got {}", *constraints.rank, shape.size());
    }
    shape.resize(constraints.rank.value_or(own));
    std::vector<Value> items;
    for_each_item(datum, shape, [&](const EvaluatedValue& item) { items.push_back(make(item, element)); });
    return device_.array_of(to_public(element), items).reshaped(shape);
}

}  // namespace runtime

Value Module::evaluate(std::string_view expression, const std::optional<Type>& type) const {
    std::vector<std::string_view> functions{"zeros", "array", "indexed", "fabric"};
    for (const std::string_view name : runtime::get_object_constructor_names()) {
        // Unless it is called, the name may be one of the module's constants.
        if (expression.contains(std::string(name) + "(")) functions.push_back(name);
    }
    const frontend::EvaluatedValue datum = runtime::ArrayPath::matches(expression)
                                               ? frontend::EvaluatedValue{std::string(expression)}
                                               : runtime::evaluate_text(state(), expression, functions);
    return runtime::ValueBuilder(state()).make(datum, type ? std::optional(runtime::to_ir(*type)) : std::nullopt);
}

}  // namespace weft
