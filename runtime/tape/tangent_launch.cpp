// Turns a launch into one of its forward-mode kernel.
#include <llvm/ADT/STLExtras.h>

#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/array_buffers.h"
#include "runtime/tape/derivative.h"
#include "runtime/tape/snapshot.h"
#include "runtime/tape/tangent_state.h"

namespace weft::runtime {
namespace {

using ir::autodiff::BufferKind;
using ir::autodiff::get_buffer_index;

/// The arrays inside arrays that have tangents, by ascending address.
std::vector<Array> get_inner_arrays(const TangentState& tangents, const LaunchBuffers& buffers) {
    std::vector<Array> arrays;
    for (size_t index = get_buffer_index(0, BufferKind::Inner); index < buffers.size();
         index += ir::autodiff::buffers_per_array) {
        llvm::copy_if(buffers[index], std::back_inserter(arrays),
                      [&](const Array& array) { return tangents.has_tangent(array); });
    }
    std::ranges::sort(arrays, {}, [](const Array& array) { return array.state().data(); });
    return arrays;
}

/// Appends the tables that `ir::autodiff::TangentKernel` describes.
void append_tables(std::vector<Array>& arguments, const TangentState& tangents, const std::vector<Array>& inner) {
    const PauseRecordingScope paused;
    const weft::Device device = inner.front().device();
    std::vector<uint64_t> addresses{0};
    for (const Array& array : inner) addresses.push_back(reinterpret_cast<uintptr_t>(array.state().data()));
    arguments.push_back(device.array(addresses));
    for (int direction = 0; direction < tangents.direction_count; ++direction) {
        std::vector<ir::ArrayDescriptor> descriptors(1);
        std::vector<Value> members;
        for (const Array& array : inner) {
            const Array tangent = tangents.get_view(array, direction);
            descriptors.push_back(tangent.state().descriptor.array);
            members.emplace_back(tangent.type(), tangent);
        }
        ArrayState table = device.zeros(Type::array(Scalar::Float32), descriptors.size()).state();
        const std::span<const std::byte> bytes = std::as_bytes(std::span(descriptors));
        table.device->stream().copy({table.data(), bytes.data(), bytes.size()});
        table.members = std::make_shared<const std::vector<Value>>(std::move(members));
        arguments.push_back(make_array(std::move(table)));
    }
}

/// Runs `launch` once, undoes it, and copies what it left in `arrays` to `final_values`.
void compute_final_values(const LaunchState& launch, const std::vector<Array>& arrays,
                          const std::vector<Array>& final_values) {
    LaunchOptions options = launch.kernel.options();
    options.output = [](std::string_view) {};
    const Dispatch dispatch = launch.dispatch();
    run_and_restore(take_snapshots(get_written_arrays(launch)), [&] {
        launch.run(*launch.variant.executable, {dispatch.arguments, dispatch.grid, options, dispatch.stream});
        for (const auto [array, final_value] : llvm::zip_equal(arrays, final_values)) {
            const MemoryRange range(array);
            dispatch.stream.copy({MemoryRange(final_value).begin, range.begin, range.size()});
        }
    });
}

}  // namespace

bool run_tangent_launch(TangentState& tangents, const LaunchState& launch,
                        llvm::function_ref<void(const LaunchState&)> run) {
    const auto has_tangent = [&](const Array& array) { return tangents.has_tangent(array); };
    const LaunchBuffers buffers = get_launch_buffers(launch);
    std::vector<Array> written = get_written_arrays(launch);
    std::erase_if(written, [&](const Array& array) { return !accepts_tangents(array) && !has_tangent(array); });
    const auto any_has_tangent = [&](const std::vector<Array>& arrays) { return llvm::any_of(arrays, has_tangent); };
    if (count_threads(launch) == 0 || written.empty() || llvm::none_of(buffers, any_has_tangent)) return false;

    for (const std::vector<Array>& arrays : buffers) {
        for (const Array& array : arrays) tangents.guard.require_valid(array);
    }
    for (const Array& array : written) tangents.guard.before_write(array, false);
    // Allocating for one array may give another that overlaps it a tangent.
    for (const Array& array : written) tangents.allocate(array, true);
    for (size_t count = 1, previous = 0; count != previous;) {
        previous = std::exchange(count, 0);
        for (const std::vector<Array>& arrays : buffers) {
            for (const Array& array : llvm::make_filter_range(arrays, has_tangent)) {
                tangents.allocate(array, false);
                ++count;
            }
        }
    }
    const ir::autodiff::Request request = make_request(launch, buffers, has_tangent);
    const LoadedTangentKernel& loaded = get_tangent_kernel(launch.kernel.state(), request, tangents.direction_count);

    const auto get_elements = [&](size_t array) { return buffers[get_buffer_index(array, BufferKind::Elements)][0]; };
    std::vector<Array> arguments, contended, final_values;
    for (const size_t array : loaded.code.tangents) {
        for (int direction = 0; direction < tangents.direction_count; ++direction)
            arguments.push_back(tangents.get_view(get_elements(array), direction));
    }
    for (const size_t array : loaded.code.final_values) {
        const MemoryRange range(contended.emplace_back(get_elements(array)));
        const std::shared_ptr<std::byte> memory = range.array.state().device->allocate(range.size());
        final_values.push_back(
            make_view_like(range.array, memory.get() + (range.array.state().data() - range.begin), memory));
    }
    arguments.append_range(final_values);
    if (loaded.code.has_tables) append_tables(arguments, tangents, get_inner_arrays(tangents, buffers));

    LaunchState derived(launch.kernel, loaded.variant);
    derived.grid = launch.grid;
    std::ranges::copy(launch.arguments.bytes, derived.arguments.bytes.begin());
    derived.arguments.arrays = launch.arguments.arrays;
    for (const auto [field, array] : llvm::zip_equal(derived.arguments.type.fields().last(arguments.size()), arguments))
        derived.arguments.set(field.offset, field.type, array);
    if (!contended.empty()) compute_final_values(derived, contended, final_values);
    run(derived);
    tangents.guard.after_write();
    return true;
}

}  // namespace weft::runtime
