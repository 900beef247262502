#pragma once

#include <cstdint>

// The object table: one for each device, at a fixed address. Kernels refer to meshes, grids and volumes by an id that
// indexes it, so that a stale id can be detected and the objects' memory has alias sets of its own.
namespace weft::ir {

enum class ObjectKind : uint8_t { Bvh = 1, Mesh, HashGrid, Volume, Texture };

/// An id is `serial_number << 32 | kind << object_kind_shift | slot`.
constexpr int object_kind_shift = 24;
constexpr uint32_t object_slot_count = 1U << 17;

/// A slot holds the id of its object, or zero, followed by the object's descriptor.
constexpr int object_slot_bytes = 384;
constexpr int object_descriptor_offset = sizeof(uint64_t);

}  // namespace weft::ir
