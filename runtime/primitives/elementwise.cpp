// Casts and run-length encoding.
#include "runtime/core/errors.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"
#include "weft/primitives.h"

namespace weft {

using runtime::get_component_count;
using runtime::get_library_kernel;
using runtime::get_prefix;
using runtime::make_contiguous;
using runtime::reinterpret;
using runtime::require_element_type;
using runtime::require_same_device;
using runtime::throw_argument_error;
using runtime::validate_count;
using runtime::write_contiguous;

namespace {

constexpr std::string_view elementwise_library = "elementwise";

}  // namespace

void cast(const Array& input, const Array& output, std::optional<int64_t> count) {
    require_same_device(input, output, "output");
    const int64_t element_count = validate_count(count, input.size(), "input");
    const bool is_copy = input.element() == output.element();
    if (!is_copy && !(input.element().is_numeric() && output.element().is_numeric()))
        throw_argument_error("cannot cast {} to {}", input.element().name(), output.element().name());
    const int64_t input_width = is_copy ? 1 : get_component_count(input);
    const int64_t capacity = output.size() * (is_copy ? 1 : get_component_count(output));
    const int64_t scalar_count = element_count * input_width;
    if (scalar_count > capacity) {
        throw_argument_error("cannot cast {} elements of {} to {} elements of {}", element_count,
                             input.element().name(), output.size(), output.element().name());
    }
    if (element_count == 0) return;

    const Array source = make_contiguous(input);
    write_contiguous(output, source, [&](const Array& target) {
        if (is_copy) return get_prefix(target, element_count).copy_from(get_prefix(source, element_count));
        get_library_kernel(input.device(), elementwise_library, "cast")
            .launch(scalar_count, reinterpret(source, source.element().scalar(), scalar_count),
                    reinterpret(target, target.element().scalar(), scalar_count));
    });
}

void run_length_encode(const Array& input, const Array& run_values, const Array& run_lengths, const Array& run_count,
                       std::optional<int64_t> count) {
    if (input.element().kind() != Type::Kind::Scalar)
        throw_argument_error("invalid element type {} of 'input'; expected a scalar", input.element().name());
    const int64_t value_count = validate_count(count, input.size(), "input");
    const auto validate_output = [&](const Array& output, const Type& element, int64_t size, std::string_view name) {
        require_same_device(input, output, name);
        require_element_type(output, element, name);
        if (output.size() < size)
            throw_argument_error("'{}' has {} elements; expected at least {}", name, output.size(), size);
    };
    validate_output(run_values, input.element(), value_count, "run_values");
    validate_output(run_lengths, Scalar::Int32, value_count, "run_lengths");
    validate_output(run_count, Scalar::Int32, 1, "run_count");

    const weft::Device device = input.device();
    write_contiguous(run_count, {}, [&](const Array& counter) {
        if (value_count == 0) return get_prefix(counter, 1).zero();
        const Array values = get_prefix(make_contiguous(input), value_count);
        const Array run_numbers = device.zeros<int>(value_count), run_starts = device.zeros<int>(value_count);
        get_library_kernel(device, elementwise_library, "mark_run_starts").launch(value_count, values, run_numbers);
        scan(run_numbers, run_numbers);
        write_contiguous(run_values, values, [&](const Array& target) {
            get_library_kernel(device, elementwise_library, "write_runs")
                .launch(value_count, values, run_numbers, get_prefix(target, value_count), run_starts);
        });
        write_contiguous(run_lengths, {}, [&](const Array& target) {
            get_library_kernel(device, elementwise_library, "measure_runs")
                .launch(value_count, run_numbers, run_starts, get_prefix(target, value_count), get_prefix(counter, 1));
        });
    });
}

}  // namespace weft
