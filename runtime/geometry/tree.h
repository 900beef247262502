#pragma once

#include "codegen/routines/device/tree.h"
#include "runtime/array/array.h"
#include "runtime/array/object_table.h"
#include "weft/module.h"

namespace weft::runtime {

/// The device memory of a `routines::Tree` and its entry in the object table, for a `Bvh` or a `Mesh`.
/// The kernels of builtins/geometry/tree_build.py fill it.
class Tree {
public:
    enum class Leaves : uint8_t { Boxes, Triangles, TrianglesWithDipoles };

    Tree(const weft::Device& device, int64_t primitive_count, Leaves leaves, std::optional<Array> groups);

    const std::shared_ptr<Object>& object() const { return object_; }
    uint64_t get_address() const { return reinterpret_cast<uint64_t>(header_->state().data()); }

    /// Orders the primitives. `center_kernel` takes `first`, `second` and an array for the primitives' centers.
    void order_primitives(std::string_view center_kernel, const Array& first, const Array& second) const;
    /// Recomputes all bounds. `leaf_kernel` takes the tree, `first` and `second`.
    void refit(std::string_view leaf_kernel, const Array& first, const Array& second) const;

private:
    int count_nodes(int level) const { return ((layout_.count - 1) >> 3 * (level + 1)) + 1; }
    /// Lets tapes save the tree, which the kernels modify through its address.
    void announce_update() const;
    void order_along_curve(const Array& centers) const;

    Module kernels_;
    std::optional<Array> groups_;
    routines::Tree layout_{};
    /// Views of the tree's one allocation.
    std::optional<Array> header_, primitives_, sorted_groups_, group_ends_;
    std::shared_ptr<Object> object_;
};

}  // namespace weft::runtime
