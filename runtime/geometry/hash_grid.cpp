// The host's side of builtins/geometry/hash_grid.py.
#include <bit>
#include <cmath>

#include "runtime/array/object_table.h"
#include "runtime/array/writes.h"
#include "runtime/core/recorder.h"
#include "runtime/geometry/arguments.h"
#include "runtime/kernel/library.h"
#include "weft/geometry.h"
#include "weft/primitives.h"

namespace weft {

struct runtime::HashGridState {
    struct Buffers {
        Array keys, point_ids, groups;
    };

    Module kernels;
    Type point_type;
    Array cells, occupied_count;
    std::shared_ptr<Object> object;
    /// The last is in use. A graph may have made the descriptor refer to an earlier one.
    std::vector<Buffers> buffers;
};

namespace {

using runtime::throw_argument_error;

/// With fewer cells than this for each point, clearing all cells is as fast as clearing the occupied ones.
constexpr int min_cells_per_point = 32;

void clear_cells(const Module& kernels, const Value& descriptor, int64_t point_count) {
    const int64_t max_occupied_count = descriptor.field("occupied_cells").array()->size();
    if (point_count >= max_occupied_count) return descriptor.field("cells").array()->zero();
    kernels["clear_cells"].launch(max_occupied_count, descriptor);
}

/// `point_capacity` bounds the point count of every earlier build.
void derive_cells(const Module& kernels, const Value& descriptor, int64_t point_capacity, uint64_t id) {
    clear_cells(kernels, descriptor, point_capacity);
    kernels["restore_cell_ranges"].launch(std::max<int64_t>(point_capacity, 1), descriptor, id);
}

std::shared_ptr<runtime::HashGridState> make_hash_grid_state(const Device& device, const Shape& dims,
                                                             Scalar precision) {
    runtime::require_no_capture(device, "a hash grid");
    if (dims.rank() != 3 || dims.size() < 1 || dims.size() > INT32_MAX) {
        throw_argument_error(
            "invalid hash grid dimensions {}; expected three positive numbers with a product below 2^31",
            to_string(dims));
    }
    if (!is_float(precision) || precision == Scalar::BFloat16) {
        throw_argument_error("invalid hash grid precision {}; expected float16, float32 or float64",
                             Type(precision).name());
    }
    const runtime::PauseRecordingScope pause;
    const Module kernels = runtime::get_library_module(device, "hash_grid");
    const Array cells = device.zeros<std::array<int, 2>>(dims.size());
    const Array occupied_cells = device.zeros<int>(dims.size() / min_cells_per_point),
                occupied_count = device.zeros<int>(1);
    const Value descriptor = Value(kernels.type("HashGridData"))
                                 .with("cells", cells)
                                 .with("occupied_cells", occupied_cells)
                                 .with("occupied_count", occupied_count)
                                 .with("dims", std::array{dims[0], dims[1], dims[2]})
                                 .with("is_double", precision == Scalar::Float64);
    const auto object = std::make_shared<runtime::Object>(device, ir::ObjectKind::HashGrid, descriptor);
    // A grid has far more cells than points.
    object->derived_arrays = {cells, occupied_cells, occupied_count};
    return std::make_shared<runtime::HashGridState>(kernels, Type::vector(precision, 3), cells, occupied_count, object);
}

}  // namespace

HashGrid::HashGrid(const Device& device, const Shape& dims, Scalar precision)
    : Handle(make_hash_grid_state(device, dims, precision)) {}

uint64_t HashGrid::id() const { return state().object->id(); }

void HashGrid::reserve(int64_t point_count) const {
    auto& buffers = state().buffers;
    const int64_t capacity = buffers.empty() ? 0 : buffers.back().keys.size();
    if (Shape(point_count).size() <= capacity && !buffers.empty()) return;
    const Device device = state().cells.device();
    const Shape shape = std::max(point_count, std::min<int64_t>(2 * capacity, INT32_MAX));
    const runtime::PauseCaptureScope pause;
    buffers.push_back({device.zeros<int>(shape), device.zeros<int>(shape), device.zeros<int>(shape)});
}

void HashGrid::build(const Array& points, double cell_width, const std::optional<Array>& groups) const {
    const runtime::HashGridState& grid = state();
    const Device device = grid.cells.device();
    const int64_t count = points.size();
    runtime::require_array("points", points, {.element = grid.point_type, .device = device, .is_contiguous = false});
    if (groups) runtime::require_array("groups", *groups, {Scalar::Int32, device, count, false});
    if (!(cell_width > 0)) throw_argument_error("invalid cell width {}; expected a positive number", cell_width);
    reserve(count);
    // As one command, since a tape must not record the steps of a build.
    if (runtime::CaptureTarget* capture = runtime::find_deferring_capture(points))
        return capture->add_host_command([=, *this] { build(points, cell_width, groups); });

    const runtime::PauseRecordingScope pause;
    const auto& buffers = grid.buffers.back();
    const Array keys = buffers.keys.slice(0, {0, count}), point_ids = buffers.point_ids.slice(0, {0, count});
    const Array sorted_groups = buffers.groups.slice(0, {0, groups ? count : 0});
    const Value descriptor = grid.object->descriptor()
                                 .with("point_ids", point_ids)
                                 .with("keys", keys)
                                 .with("groups", sorted_groups)
                                 .with("inverse_width", 1 / cell_width);
    grid.object->set_descriptor(descriptor);
    grid.object->derive_arrays = std::bind_front(derive_cells, grid.kernels, descriptor, buffers.keys.size());
    clear_cells(grid.kernels, descriptor, count);
    grid.occupied_count.fill(count);
    if (count == 0) return;
    if (groups) {
        grid.kernels["compute_group_keys"].launch(count, descriptor, *groups);
        sort_pairs(keys, point_ids, count);
    }
    grid.kernels["compute_cell_keys"].launch(count, descriptor, points);
    sort_pairs(keys, point_ids, count, {0, std::bit_width(static_cast<uint32_t>(grid.cells.size() - 1) | 1)});
    grid.kernels["find_cell_ranges"].launch(count, descriptor, groups.value_or(sorted_groups));
}

}  // namespace weft
