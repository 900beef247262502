#include "tools/cli/gradients.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/console.h"

namespace weft::cli {
namespace {

std::string format_element_index(const GradientComparison& comparison, const NamedArray& named) {
    const Shape shape = named.array.shape();
    std::vector<int64_t> indices(shape.rank());
    int64_t rest = comparison.element;
    for (int axis = shape.rank(); axis-- > 0; rest /= shape[axis]) indices[axis] = rest % shape[axis];
    const std::string element = fmt::format("{}[{}]", named.name, fmt::join(indices, ", "));
    const bool is_scalar = named.array.element().kind() == Type::Kind::Scalar;
    return is_scalar ? element : fmt::format("component {} of {}", comparison.component, element);
}

}  // namespace

Value with_gradients(const Value& value) {
    Value result = value;
    for (const Field& field : value.type().fields())
        result = result.with(field.name, with_gradients(value.field(field.name)));
    std::optional<Array> array = value.array();
    if (!array) return result;
    if (std::vector<Value> members = array->members(); !members.empty()) {
        const ArrayKind kind = array->type().array_kind();
        if (kind == ArrayKind::Indexed || kind == ArrayKind::IndexedFabric)
            throw ArgumentError("the command cannot give gradients to the arrays inside " + array->type().name());
        std::ranges::transform(members, members.begin(), with_gradients);
        const Array plain = array->device().array_of(array->element(), members).reshaped(array->base().shape());
        array = kind == ArrayKind::Plain ? plain : Array::fabric({plain});
    }
    return {value.type(), array->element().has_floats() ? array->with_grad() : *array};
}

std::vector<Seed> evaluate_seeds(const Module& module, const std::vector<NamedArray>& arrays, std::string_view option,
                                 const std::vector<std::string>& words) {
    std::vector<Seed> seeds;
    std::vector<std::string> seen;
    for (const std::string& word : words) {
        const auto [name, text] = split_assignment(word);
        try {
            const auto named = std::ranges::find(arrays, name, &NamedArray::name);
            if (named == arrays.end()) throw ArgumentError("no array argument has that name");
            if (std::ranges::count(seen, name) > 0) throw ArgumentError("it is given twice");
            seen.push_back(name);
            const Array& array = named->array;
            if (!array.element().has_floats())
                throw ArgumentError(array.type().name() + " holds no floats, so it has no gradients");
            const Value given = module.evaluate(text, Type::array(array.element(), array.shape().rank()));
            if (!given.array()) throw ArgumentError("a seed is an array, not None");
            const Array seed = *given.array();
            if (seed.shape() != array.shape()) {
                throw ArgumentError(fmt::format("the seed has shape {}, but the array {}", to_string(seed.shape()),
                                                to_string(array.shape())));
            }
            seeds.push_back({array, seed});
        } catch (const Error& error) {
            rethrow_with_context(fmt::format("{} '{}'", option, name), error);
        }
    }
    return seeds;
}

std::vector<NamedArray> get_gradients(const std::vector<NamedArray>& arrays) {
    std::vector<NamedArray> gradients;
    for (const auto& [name, array] : arrays) {
        if (array.has_grad()) gradients.push_back({name + ".grad", array.grad()});
    }
    return gradients;
}

std::vector<NamedArray> get_tangents(const Tangents& tangents, const std::vector<NamedArray>& arrays) {
    std::vector<NamedArray> found;
    for (const auto& [name, array] : arrays) {
        if (array.element().has_floats()) found.push_back({name + ".tangent", tangents.get(array)});
    }
    return found;
}

Status report_gradient_check(const Launch& launch, const std::vector<NamedArray>& arrays, bool checks_forward_mode,
                             Progress& progress) {
    std::vector<Array> all;
    std::ranges::transform(arrays, std::back_inserter(all), &NamedArray::array);
    Status status = Success;
    for (const GradientComparison& comparison :
         check_gradients([&] { launch.run(); }, all, {.checks_forward_mode = checks_forward_mode})) {
        const NamedArray& named = arrays[comparison.array];
        const std::string label =
            named.name + std::array{"", " (forward mode)", " (second order)"}[std::to_underlying(comparison.kind)];
        if (!comparison.agrees) {
            status = GradientMismatch;
            progress.print(fmt::format("{}: the gradient by {} is {:.6g}, but finite differences give {:.6g}\n", label,
                                       format_element_index(comparison, named), comparison.gradient,
                                       comparison.difference));
        } else if (!comparison.is_conclusive) {
            status = status == Success ? GradientCheckInconclusive : status;
            progress.print(fmt::format(
                "{}: inconclusive: the rounding error of finite differences is as large as the gradient\n", label));
        } else {
            progress.print(fmt::format("{}: agrees with finite differences ({} tried)\n", label, comparison.tried));
        }
    }
    return status;
}

}  // namespace weft::cli
