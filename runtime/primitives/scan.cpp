// Prefix sums. Kernels serve the GPU and tapes; otherwise the CPU runs precompiled code, which needs no shared memory.
#include <llvm/Support/MathExtras.h>

#include "runtime/array/writes.h"
#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/primitives/host_scan.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"
#include "weft/primitives.h"
#include "weft/tape.h"

namespace weft {

using runtime::before_overwrite;
using runtime::get_component_count;
using runtime::get_library_kernel;
using runtime::get_result_gradients;
using runtime::make_contiguous;
using runtime::PauseRecordingScope;
using runtime::reinterpret;
using runtime::require_arithmetic;
using runtime::require_element_type;
using runtime::require_same_device;
using runtime::scan_host_array;
using runtime::throw_argument_error;
using runtime::write_contiguous;

namespace {

constexpr std::string_view scan_library = "scan";

// As in builtins/primitives/scan.py.
constexpr int scan_lane_count = 256;
constexpr int scan_block_size = 7 * scan_lane_count;

/// Scans each row of `values`, a matrix of scalars.
void scan_rows(const Array& values, const Array& results, ScanKind kind) {
    const weft::Device device = values.device();
    const LaunchOptions options{.unchecked = true, .tiled = true, .block_dim = scan_lane_count};
    const Shape grid(values.shape()[0], llvm::divideCeil(values.shape()[1], scan_block_size));
    Array block_offsets = values;
    if (grid[1] > 1) {
        const Array block_sums = device.zeros(values.element(), grid, get_result_gradients(values));
        block_offsets = block_sums.has_grad() ? device.zeros(values.element(), grid, requires_grad) : block_sums;
        get_library_kernel(device, scan_library, "sum_blocks", options).launch(grid, values, block_sums);
        scan_rows(block_sums, block_offsets, ScanKind::Exclusive);
    }
    get_library_kernel(device, scan_library, "scan_blocks", options)
        .launch(grid, values, block_offsets, kind == ScanKind::Inclusive, results);
}

template <class T>
void scan_on_host(const Array& input, const Array& output, ScanKind kind) {
    runtime::run_or_capture([=] {
        announce_write(output);
        scan_host_array(reinterpret_cast<const T*>(input.state().data()), reinterpret_cast<T*>(output.state().data()),
                        input.size(), get_component_count(input), kind);
    });
}

void scan_contiguous(const Array& input, const Array& output, ScanKind kind) {
    const Scalar scalar = input.element().scalar();
    const int scalar_size = Type(scalar).size(), component_count = get_component_count(input);
    const Gradients gradients = get_result_gradients(input);
    std::optional<PauseRecordingScope> pause;
    if (gradients != requires_grad) {
        before_overwrite(output);
        pause.emplace();
    }
    if (scalar_size < 4) {
        const Type element = Type::vector(is_float(scalar) ? Scalar::Float32 : Scalar::Int32, component_count);
        const Array widened = input.device().zeros(element, input.size(), gradients);
        cast(input, widened);
        scan(widened, widened, kind);
        cast(widened, output);
    } else if (!input.device().is_cpu() || gradients == requires_grad) {
        const Shape shape(input.size(), component_count);
        scan_rows(reinterpret(input, scalar, shape).transposed(), reinterpret(output, scalar, shape).transposed(),
                  kind);
    } else if (is_float(scalar)) {
        scalar_size == 4 ? scan_on_host<float>(input, output, kind) : scan_on_host<double>(input, output, kind);
    } else {
        scalar_size == 4 ? scan_on_host<uint32_t>(input, output, kind) : scan_on_host<uint64_t>(input, output, kind);
    }
}

}  // namespace

void scan(const Array& input, const Array& output, ScanKind kind) {
    require_arithmetic(input, "input");
    require_same_device(input, output, "output");
    require_element_type(output, input.element(), "output");
    if (output.size() != input.size())
        throw_argument_error("'output' has {} elements; expected {}", output.size(), input.size());
    if (input.size() == 0) return;

    const Array source = make_contiguous(input);
    if (output.is_contiguous() && output.state().data() == source.state().data() &&
        get_result_gradients(source) != requires_grad)
        return scan_contiguous(source, output, kind);
    write_contiguous(output, source, [&](const Array& target) { scan_contiguous(source, target, kind); });
}

}  // namespace weft
