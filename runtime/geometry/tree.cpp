#include "runtime/geometry/tree.h"
#include "runtime/core/capture.h"

#include <llvm/Support/MathExtras.h>

#include <limits>

#include "runtime/core/recorder.h"
#include "runtime/geometry/arguments.h"
#include "runtime/geometry/median_split.h"
#include "runtime/kernel/library.h"
#include "weft/primitives.h"
#include "weft/tape.h"

namespace weft::runtime {
namespace {

using Point = std::array<float, 3>;

template <class T>
std::span<T> get_span(const Array& array) {
    return {reinterpret_cast<T*>(array.state().data()), static_cast<size_t>(array.size())};
}

}  // namespace

Tree::Tree(const weft::Device& device, int64_t primitive_count, Leaves leaves, std::optional<Array> groups)
    : kernels_(get_library_module(device, "tree_build")), groups_(std::move(groups)) {
    require_no_capture(device, "a BVH or a mesh");
    if (primitive_count > routines::max_primitive_count) {
        throw_argument_error("a BVH or a mesh has at most {} primitives, not {}", routines::max_primitive_count,
                             primitive_count);
    }
    if (groups_) require_array("groups", *groups_, {Scalar::Int32, device, primitive_count});
    const int count = layout_.count = static_cast<int>(primitive_count);
    while (count_nodes(layout_.root_level) > 1) ++layout_.root_level;
    int node_count = 0;
    for (int level = leaves == Leaves::Boxes ? 0 : 1; level <= layout_.root_level; ++level) {
        layout_.level_offsets[level] = std::exchange(node_count, node_count + count_nodes(level));
    }

    size_t bytes = 0;
    const auto reserve = [&](size_t size) { return std::exchange(bytes, llvm::alignTo(bytes + size, 64)); };
    const int grouped_count = groups_ ? count : 0;
    const size_t header = reserve(sizeof layout_), nodes = reserve(node_count * sizeof(routines::Node));
    const size_t triangles = reserve(leaves == Leaves::Boxes ? 0 : count_nodes(0) * sizeof(routines::TriangleLeaf));
    const size_t dipoles = reserve(leaves == Leaves::TrianglesWithDipoles ? node_count * sizeof(routines::Dipoles) : 0);
    const size_t primitives = reserve(count * sizeof(int));
    const size_t sorted_groups = reserve(grouped_count * sizeof(int)),
                 group_ends = reserve(grouped_count * sizeof(int));
    const std::shared_ptr<std::byte> memory = device.state().allocate(bytes);
    const auto view = [&](size_t offset, Scalar element, size_t length) {
        return device.wrap({memory.get() + offset, element, length, {}, memory});
    };
    header_ = view(header, Scalar::UInt8, sizeof layout_);
    primitives_ = view(primitives, Scalar::Int32, count);
    sorted_groups_ = view(sorted_groups, Scalar::Int32, grouped_count);
    group_ends_ = view(group_ends, Scalar::Int32, grouped_count);

    const auto locate = [&]<class T>(T*& pointer, size_t offset) {
        pointer = reinterpret_cast<T*>(memory.get() + offset);
    };
    locate(layout_.nodes, nodes);
    locate(layout_.primitives, primitives);
    if (leaves != Leaves::Boxes) locate(layout_.triangles, triangles);
    if (leaves == Leaves::TrianglesWithDipoles) locate(layout_.dipoles, dipoles);
    if (grouped_count > 0) locate(layout_.group_ends, group_ends);
    const PauseRecordingScope pause;
    header_->write(host_type<uint8_t>, &layout_, sizeof layout_);

    const Value descriptor(get_library_module(device, "bvh").type("BvhData"));
    object_ = std::make_shared<Object>(
        device, ir::ObjectKind::Bvh,
        descriptor.with("tree", get_address()).with("count", count).with("groups", *sorted_groups_), memory);
    // The host has no pointer to this memory, so tapes need not checksum it.
    ArrayState whole = device.wrap({memory.get(), Type::vector(Scalar::UInt8, 64), bytes / 64, {}, memory}).state();
    whole.host_pointer_count = std::make_shared<std::atomic<int64_t>>();
    object_->search_tree = make_array(std::move(whole));
}

void Tree::announce_update() const {
    const auto announce = [tree = *object_->search_tree] { announce_write(tree); };
    kernels_.device().is_cpu() ? run_or_capture(announce) : announce();
}

void Tree::order_along_curve(const Array& centers) const {
    constexpr int key_bits = 48;
    const weft::Device device = centers.device();
    const Array lower = device.zeros<Point>(1), upper = device.zeros<Point>(1);
    const Array keys = device.zeros<uint64_t>(layout_.count);
    lower.fill(std::numeric_limits<float>::max());
    upper.fill(std::numeric_limits<float>::lowest());
    kernels_["bound_centers"].launch(layout_.count, centers, lower, upper);
    kernels_["compute_curve_keys"].launch(layout_.count, centers, lower, upper, keys);
    sort_pairs(keys, *primitives_, layout_.count, {0, key_bits});
}

// A GPU sorts the primitives along a space-filling curve. The CPU can afford a partition that yields tighter boxes.
void Tree::order_primitives(std::string_view center_kernel, const Array& first, const Array& second) const {
    const int count = layout_.count;
    if (count == 0) return;
    const PauseRecordingScope pause;
    announce_update();
    const weft::Device device = kernels_.device();
    const Array centers = device.zeros<Point>(count);
    kernels_[center_kernel].launch(count, first, second, centers, *primitives_);
    if (!device.is_cpu()) order_along_curve(centers);
    if (groups_) {
        kernels_["gather_groups"].launch(count, *groups_, *primitives_, *sorted_groups_);
        sort_pairs(*sorted_groups_, *primitives_, count);
        kernels_["find_group_ends"].launch(count, *sorted_groups_, *group_ends_);
    }
    if (!device.is_cpu()) return;
    run_or_capture([centers, primitives = *primitives_, groups = *sorted_groups_] {
        order_by_median_splits(get_span<int>(primitives), get_span<Point>(centers), get_span<int>(groups));
    });
}

void Tree::refit(std::string_view leaf_kernel, const Array& first, const Array& second) const {
    if (layout_.count == 0) return;
    const PauseRecordingScope pause;
    announce_update();
    kernels_[leaf_kernel].launch(count_nodes(0), *header_, first, second);
    for (int level = 1; level < layout_.root_level; ++level) {
        kernels_["refit_nodes"].launch(count_nodes(level), *header_, level);
    }
}

}  // namespace weft::runtime
