#include "runtime/tape/array_buffers.h"

#include <fmt/core.h>
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>

#include "runtime/array/object_table.h"
#include "runtime/kernel/launch.h"
#include "runtime/tape/memory_ranges.h"

namespace weft::runtime {

using ir::autodiff::BufferKind;

namespace {

constexpr BufferKind buffer_kinds[] = {BufferKind::Elements, BufferKind::Indices, BufferKind::Inner};

/// Returns null if the argument is a null array.
const Array* find_argument_array(const LaunchState& launch, const ir::ArrayArgument& argument) {
    const auto& held = launch.arguments.arrays;
    const auto* found = llvm::find_if(held, [&](const HeldArray& entry) { return entry.offset == argument.offset; });
    return found == held.end() ? nullptr : &found->array;
}

/// Joins the buffers whose arrays may share elements. `run` has ranges that overlap, directly or transitively.
void join_aliases(std::span<const std::pair<MemoryRange, uint32_t>> run, llvm::IntEqClasses& groups) {
    constexpr size_t max_pairwise_count = 32;
    for (size_t n = 1; n < run.size(); ++n) {
        const auto& [range, buffer] = run[n];
        if (run.size() > max_pairwise_count) {
            groups.join(run[0].second, buffer);
            continue;
        }
        for (const auto& [earlier, other] : run.first(n)) {
            if (range.begin < earlier.end && may_share_elements(earlier.array, range.array)) groups.join(other, buffer);
        }
    }
}

}  // namespace

void collect_buffers(const Array& array, BufferKind kind, std::vector<Array>& found) {
    const auto add = [&](const Array& strided) {
        if (strided.size() > 0) found.push_back(strided);
    };
    const Array base = array.base();
    if (kind == BufferKind::Elements && base.state().buckets.empty()) add(base);
    for (const std::optional<Array>& indices : array.state().indices) {
        if (kind == BufferKind::Indices && indices) add(*indices);
    }
    if (kind != BufferKind::Inner) return;
    std::ranges::for_each(base.state().buckets, add);
    for (const Value& member : base.members()) {
        for (const HeldArray& held : member.state().arrays) {
            for (const BufferKind inner : buffer_kinds) collect_buffers(held.array, inner, found);
        }
    }
}

std::vector<Array> get_strided_arrays(const Array& array) {
    std::vector<Array> found;
    for (const BufferKind kind : {BufferKind::Elements, BufferKind::Inner}) collect_buffers(array, kind, found);
    return found;
}

std::vector<Array> get_index_arrays(const Array& array) {
    std::vector<Array> found;
    collect_buffers(array, BufferKind::Indices, found);
    return found;
}

LaunchBuffers get_launch_buffers(const LaunchState& launch) {
    LaunchBuffers buffers;
    for (const ir::ArrayArgument& argument : ir::get_array_arguments(*launch.variant.kernel.entry)) {
        const Array* array = find_argument_array(launch, argument);
        for (const BufferKind kind : buffer_kinds) {
            buffers.emplace_back();
            if (array) collect_buffers(*array, kind, buffers.back());
        }
    }
    ObjectArrays objects =
        launch.variant.uses_objects ? collect_object_arrays(*launch.kernel.state().device) : ObjectArrays();
    buffers.insert(buffers.end(),
                   {std::move(objects.descriptors), std::move(objects.search_trees), std::move(objects.arrays)});
    return buffers;
}

std::vector<Array> get_written_arrays(const LaunchState& launch) {
    std::vector<Array> written;
    for (const ir::ArrayArgument& argument : launch.variant.written) {
        if (const Array* array = find_argument_array(launch, argument))
            llvm::append_range(written, get_strided_arrays(*array));
    }
    if (launch.variant.writes_objects)
        written.append_range(collect_object_arrays(*launch.kernel.state().device).arrays);
    return written;
}

ir::autodiff::Request make_request(const LaunchState& launch, const LaunchBuffers& buffers,
                                   llvm::function_ref<bool(const Array&)> is_active) {
    std::vector<std::pair<MemoryRange, uint32_t>> ranges;
    for (const auto [index, arrays] : llvm::enumerate(buffers)) {
        for (const Array& array : arrays) ranges.emplace_back(MemoryRange(array), index);
    }
    std::ranges::sort(ranges, {}, [](const auto& entry) { return entry.first.begin; });
    llvm::IntEqClasses groups(buffers.size());
    for (size_t first = 0, last = 0; first < ranges.size(); first = last) {
        const std::byte* max_end = ranges[first].first.end;
        for (last = first + 1; last < ranges.size() && ranges[last].first.begin < max_end; ++last)
            max_end = std::max<const std::byte*>(max_end, ranges[last].first.end);
        join_aliases(std::span(ranges).subspan(first, last - first), groups);
    }
    ir::autodiff::Request request{.grid_rank = static_cast<int>(launch.grid.size()),
                                  .has_one_thread = count_threads(launch) == 1};
    for (const auto [index, arrays] : llvm::enumerate(buffers)) {
        const bool is_distinct = llvm::all_of(arrays, [](const Array& array) {
            return ir::has_distinct_elements(array.state().descriptor.array, array.state().type);
        });
        request.buffers.push_back({groups.findLeader(index), llvm::any_of(arrays, is_active), is_distinct});
    }
    return request;
}

int64_t count_threads(const LaunchState& launch) {
    return std::ranges::fold_left(launch.grid, int64_t{1}, std::multiplies());
}

bool is_differentiable(const Array& array) { return array.has_grad() && array.element().has_floats(); }

ptrdiff_t get_gradient_offset(const Array& array) { return array.state().grad->state().data() - array.state().data(); }

Array make_view_like(const Array& model, std::byte* data, std::shared_ptr<void> memory) {
    ArrayState view{model.state().type, model.state().device, model.state().descriptor, std::move(memory)};
    view.descriptor.array.data = data;
    view.descriptor.array.grad = nullptr;
    view.host_pointer_count = std::make_shared<std::atomic<int64_t>>();
    return make_array(std::move(view));
}

Array transform_strided_arrays(const Array& array, llvm::function_ref<Array(const Array&)> transform) {
    const ArrayState& state = array.state();
    if (state.base) return Array::indexed(transform_strided_arrays(*state.base, transform), state.indices);
    if (state.buckets.empty()) return transform(array);
    return Array::fabric({std::from_range, llvm::map_range(state.buckets, transform)});
}

std::string describe_array(const Array& array) {
    return fmt::format("{} of shape {}", array.state().type.name(), to_string(array.shape()));
}

}  // namespace weft::runtime
