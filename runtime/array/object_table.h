#pragma once

#include "ir/core/objects.h"
#include "ir/launch/array_bounds.h"
#include "runtime/core/backend.h"

// The host's side of the object table that ir/core/objects.h describes.
namespace weft::runtime {

struct DescriptorArrays;

/// A slot of a device's object table. Its id is valid until it is destroyed. Only a `shared_ptr` may own it.
class Object : public std::enable_shared_from_this<Object> {
public:
    /// `descriptor` is a struct whose arrays are on `device`. `resources` is kept alive for the object's lifetime.
    Object(const weft::Device& device, ir::ObjectKind kind, const Value& descriptor,
           std::shared_ptr<const void> resources = {});
    ~Object();
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;

    uint64_t id() const { return id_; }
    const Value& descriptor() const { return descriptor_; }
    /// Replaces the descriptor, in order with the work on the current stream.
    void set_descriptor(const Value& descriptor);

    /// The memory that `Routine` ops read, if any. Whoever modifies it must announce that to tapes.
    std::optional<Array> search_tree;
    /// Arrays of the descriptor that tapes do not save, since `derive_arrays` recomputes them from the others. Each
    /// change of those others must also set the descriptor.
    std::vector<Array> derived_arrays;
    std::function<void(uint64_t id)> derive_arrays;

private:
    friend class ObjectTable;

    Device& device_;
    uint64_t id_ = 0;
    Value descriptor_;
    std::shared_ptr<const DescriptorArrays> arrays_;
    std::shared_ptr<const void> resources_;
};

/// Allocates the object table of `device` unless it exists, and sets `Device::object_table`.
void allocate_object_table(Device& device);

/// Whether `bytes` overlap an array of an object on `device`, or the gradient of one.
bool overlaps_object_arrays(Device& device, ir::ByteRange bytes);

/// All the memory that a kernel can reach through ids, but for derived arrays. Holding it keeps the objects alive.
struct ObjectArrays {
    std::vector<Array> descriptors;
    std::vector<Array> arrays;
    std::vector<Array> search_trees;
};

ObjectArrays collect_object_arrays(Device& device);

/// Must follow a tape's restoring of the memory at `address`, which may be a descriptor, and of all that belongs to it.
void update_derived_arrays(Device& device, const std::byte* address);

/// Changes whenever an object gets new arrays, so that memory that overlapped none may now overlap one.
inline std::atomic<uint64_t> object_arrays_version = 0;

}  // namespace weft::runtime
