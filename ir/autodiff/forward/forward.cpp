#include "ir/autodiff/forward/forward.h"

#include <fmt/core.h>

#include "ir/autodiff/forward/linear_sum.h"
#include "ir/autodiff/forward/tangent_writer.h"
#include "ir/autodiff/inline_for_autodiff.h"
#include "ir/autodiff/partials.h"
#include "ir/autodiff/reverse/tile_adjoint.h"

#include "ir/core/verify.h"
#include "ir/passes/pipeline.h"
#include "ir/passes/remove_dead_code.h"

namespace weft::ir::autodiff {
namespace {

/// The array arguments whose final values the tangents of contended minima and maxima need.
std::vector<size_t> find_final_value_arrays(const Analysis& analysis, llvm::ArrayRef<size_t> tangents) {
    llvm::DenseSet<size_t> buffers;
    walk(analysis.fn.body, [&](const Op& op) {
        if (TangentWriter::needs_final_value(analysis, op))
            buffers.insert_range(analysis.alias_classes.get_class(op.operands[0]).buffers);
    });
    std::vector<size_t> arrays;
    for (const size_t array : tangents) {
        if (buffers.contains(get_buffer_index(array, BufferKind::Elements))) arrays.push_back(array);
    }
    return arrays;
}

}  // namespace

TangentKernel differentiate_forward(const Kernel& kernel, const Request& request, int direction_count) {
    const Function& entry = *kernel.entry;
    const std::vector<ArrayArgument> arrays = get_array_arguments(entry);
    const Specialization specialization = make_specialization(arrays, request);
    TangentKernel result{.kernel = kernel, .tangents = find_differentiable_arrays(arrays, request)};
    const auto normalize = kernel.options.block_dim > 0 ? normalize_tile_kernel : inline_for_autodiff;
    const Primal primal = make_primal(normalize(kernel, specialization), result.tangents, Mode::Forward);
    const Analysis analysis(primal, arrays, request, specialization);
    result.final_values = find_final_value_arrays(analysis, result.tangents);
    for (const auto [index, facts] : llvm::enumerate(request.buffers))
        result.has_tables |= facts.has_gradient && BufferKind(index % buffers_per_array) == BufferKind::Inner;

    Function fn = rebuild(entry, [&](Builder& b, ValueList params) {
        const auto add_shadow = [&](size_t array, std::string_view suffix) {
            const Type& type = arrays[array].type;
            return add_parameter(b, fmt::format("{}.{}", arrays[array].name, suffix),
                                 Type::array(type.element(), type.rank()));
        };
        std::vector<std::vector<TypedValue>> tangents(arrays.size());
        std::vector<std::optional<TypedValue>> final_values(arrays.size());
        for (const size_t array : result.tangents) {
            for (int direction = 0; direction < direction_count; ++direction)
                tangents[array].push_back(add_shadow(array, fmt::format("tangent{}", direction)));
        }
        for (const size_t array : result.final_values) final_values[array] = add_shadow(array, "final");

        TangentFunctions cache;
        TangentWriter writer(analysis, b, direction_count, cache);
        for (const size_t array : result.tangents) {
            writer.bind_array(ValueList(primal.fn.body.params).drop_front(arrays[array].first_scalar), tangents[array],
                              final_values[array] ? &*final_values[array] : nullptr);
        }
        if (result.has_tables) {
            TypedValue addresses = add_parameter(b, "tangent_addresses", Type::array(Scalar::U64, 1));
            std::vector<TypedValue> tables;
            tables.reserve(direction_count);
            for (int direction = 0; direction < direction_count; ++direction) {
                tables.push_back(add_parameter(b, fmt::format("tangent_table{}", direction),
                                               Type::array(Type::array(Scalar::F32, 1), 1)));
            }
            writer.bind_tables(std::move(addresses), std::move(tables));
        }
        // The primal's further parameters serve only reverse mode.
        Values arguments(params);
        for (const Value unused : ValueList(primal.fn.body.params).drop_front(params.size()))
            arguments.push_back(b.zero(primal.fn.type(unused)));
        return writer.run({arguments}).values;
    });
    fn.info.name += "_tangent";
    remove_dead_code(fn);
    verify(fn, Stage::Ssa, "forward-mode differentiation");
    result.kernel.entry = std::make_shared<const Function>(std::move(fn));
    return result;
}

FunctionRef build_gradient_function(const FunctionRef& fn, bool is_constant) {
    // Through a call, so that a custom gradient of `fn` itself applies.
    Function caller = rebuild(*fn, [&](Builder& b, ValueList params) { return b.call(fn, params); });
    caller.info = {"grad_" + fn->info.name, fn->info.location};
    const Function inlined =
        inline_for_autodiff(convert_to_ssa({std::make_shared<const Function>(std::move(caller))}), {});

    Function gradient = rebuild(inlined, [&](Builder& b, ValueList params) {
        Duals arguments{Values(params)};
        for (const auto [index, param] : llvm::enumerate(params)) {
            if (!is_float(b.type(param))) continue;
            arguments.tangents.emplace_back(params.size())[index] = b.number(get_derivative_type(b.type(param)), 1);
        }
        const Duals results = emit_with_tangents(b, inlined, arguments);
        auto direction = results.tangents.begin();
        Values sums;
        for (const Value param : params) {
            Value sum;
            for (const Value tangent : is_float(b.type(param)) ? *direction++ : Values()) {
                if (tangent) accumulate(b, sum, b.convert(tangent, get_derivative_type(b.type(param))));
            }
            sums.push_back(materialize(b, sum, b.type(param)));
        }
        return sums;
    });
    remove_dead_code(gradient);
    if (is_constant) {
        gradient.info.adjoint = std::make_shared<const Function>(rebuild(gradient, [&](Builder& b, ValueList params) {
            Values zeros;
            for (const Value param : params) zeros.push_back(b.zero(b.type(b.parameter(b.type(param)))));
            return zeros;
        }));
    }
    return std::make_shared<const Function>(std::move(gradient));
}

}  // namespace weft::ir::autodiff
