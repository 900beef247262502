#include "runtime/array/object_table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "codegen/routines/routines.h"
#include "runtime/array/array.h"
#include "runtime/array/value.h"
#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/fork.h"

namespace weft::runtime {

/// The arrays of one version of a descriptor. A tape keeps earlier versions alive, and restores them.
struct DescriptorArrays {
    std::vector<Array> arrays;
    /// Of the arrays and their gradients.
    std::vector<std::pair<uintptr_t, uintptr_t>> ranges;

    explicit DescriptorArrays(const Value& descriptor) {
        for (const HeldArray& held : descriptor.state().arrays) {
            if (held.array.size() == 0) continue;
            arrays.push_back(held.array);
            add_range(held.array.state());
            if (held.array.has_grad()) add_range(held.array.grad().state());
        }
    }

private:
    void add_range(const ArrayState& array) {
        const auto data = reinterpret_cast<uintptr_t>(array.data());
        const Span span = span_of(array);
        ranges.emplace_back(data + span.begin, data + span.end);
    }
};

class ObjectTable {
public:
    static ObjectTable& get(Device& device) {
        // Never destroyed, since objects may outlive static destructors.
        static auto& tables = *new std::map<Device*, ObjectTable>;
        const std::scoped_lock lock(mutex);
        return tables.try_emplace(&device, device).first->second;
    }

    explicit ObjectTable(Device& device) : device_(device) {
        if (!device.is_host) memory_ = device.allocate(size_t{ir::object_slot_count} * ir::object_slot_bytes);
        device.object_table = device.is_host ? routines::get_host_object_table() : memory_.get();
    }

    uint64_t add_object(Object& object, ir::ObjectKind kind) {
        static uint32_t serial_number = 0;
        const std::scoped_lock lock(mutex);
        if (free_slots_.empty()) {
            if (objects_.size() == ir::object_slot_count) {
                throw DeviceError(
                    fmt::format("{} has reached the limit of {} BVHs, meshes, hash grids, volumes and "
                                "textures, in which a mesh counts twice",
                                device_.name, ir::object_slot_count));
            }
            free_slots_.push_back(objects_.size());
            objects_.push_back(nullptr);
        }
        const uint32_t slot = free_slots_.back();
        free_slots_.pop_back();
        objects_[slot] = &object;
        return uint64_t{++serial_number} << 32 | uint64_t{std::to_underlying(kind)} << ir::object_kind_shift | slot;
    }

    /// Invalidates the id in order with the current stream's work. A GPU's stream that is capturing would only record
    /// that, so the slot and the memory are then retained until the next removal.
    void remove_object(const Object& object) noexcept {
        std::vector<RemovedObject> removed;
        {
            const std::scoped_lock lock(mutex);
            objects_[get_slot_index(object.id())] = nullptr;
            removed_.push_back({object.id(), object.arrays_, object.resources_});
            if (!device_.is_host && find_capture(device_)) return;
            removed.swap(removed_);
        }
        for (const RemovedObject& each : removed) {
            try {
                device_.stream().fill(get_slot(each.id), std::array{std::byte{0}}, ir::object_slot_bytes);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a device that has failed runs no more kernels.
            }
            const std::scoped_lock lock(mutex);
            free_slots_.push_back(get_slot_index(each.id));
        }
    }

    void write_descriptor(Object& object, const Value& descriptor) {
        std::vector<std::byte> bytes(ir::object_descriptor_offset);
        std::memcpy(bytes.data(), &object.id_, sizeof object.id_);
        bytes.append_range(descriptor.bytes());
        if (bytes.size() > ir::object_slot_bytes) throw ir::InternalError("a descriptor exceeds its slot");
        view_slot(object, bytes.size(), {}).write(host_type<uint8_t>, bytes.data(), bytes.size());

        DescriptorArrays arrays(descriptor);
        std::shared_ptr<const DescriptorArrays> replaced;
        const std::scoped_lock lock(mutex);
        if (object.arrays_ && object.arrays_->ranges == arrays.ranges) return;
        const auto release = [this](const DescriptorArrays* version) {
            const std::unique_ptr<const DescriptorArrays> owner(version);
            const std::scoped_lock lock(mutex);
            versions_.erase(version);
            is_index_stale_ = true;
        };
        replaced = std::exchange(object.arrays_, {new DescriptorArrays(std::move(arrays)), release});
        versions_.insert(object.arrays_.get());
        ++object_arrays_version;
        is_index_stale_ = true;
    }

    bool overlaps(ir::ByteRange bytes) {
        const std::scoped_lock lock(mutex);
        if (std::exchange(is_index_stale_, false)) {
            index_.clear();
            for (const DescriptorArrays* version : versions_) index_.append_range(version->ranges);
            std::ranges::sort(index_);
            for (size_t n = 1; n < index_.size(); ++n)
                index_[n].second = std::max(index_[n].second, index_[n - 1].second);
        }
        const auto after = std::ranges::lower_bound(index_, std::pair(bytes.end, uintptr_t{0}));
        return bytes.begin < bytes.end && after != index_.begin() && std::prev(after)->second > bytes.begin;
    }

    ObjectArrays collect_arrays() {
        using Owner = std::pair<std::shared_ptr<Object>, std::shared_ptr<const DescriptorArrays>>;
        ObjectArrays all;
        std::vector<Owner> owners;
        {
            const std::scoped_lock lock(mutex);
            for (Object* object : objects_) {
                if (auto owner = object ? object->weak_from_this().lock() : nullptr) {
                    owners.emplace_back(std::move(owner), object->arrays_);
                }
            }
        }
        for (const Owner& owner : owners) {
            all.descriptors.push_back(view_slot(*owner.first, ir::object_slot_bytes, std::make_shared<Owner>(owner)));
            if (owner.first->search_tree) all.search_trees.push_back(*owner.first->search_tree);
            llvm::copy_if(owner.second->arrays, std::back_inserter(all.arrays), [&](const Array& array) {
                return llvm::none_of(owner.first->derived_arrays,
                                     [&](const Array& derived) { return &derived.state() == &array.state(); });
            });
        }
        return all;
    }

    std::shared_ptr<Object> find_object(size_t slot) const {
        const std::scoped_lock lock(mutex);
        return objects_[slot] ? objects_[slot]->weak_from_this().lock() : nullptr;
    }

private:
    struct RemovedObject {
        uint64_t id;
        std::shared_ptr<const void> arrays, resources;
    };

    static uint32_t get_slot_index(uint64_t id) { return id % ir::object_slot_count; }
    std::byte* get_slot(uint64_t id) const {
        return device_.object_table + size_t{get_slot_index(id)} * ir::object_slot_bytes;
    }

    Array view_slot(const Object& object, size_t bytes, std::shared_ptr<void> owner) const {
        return device_.handle().wrap({get_slot(object.id()), Scalar::UInt8, bytes, {}, std::move(owner)});
    }

    static inline Mutex mutex;

    Device& device_;
    std::shared_ptr<std::byte> memory_;
    std::vector<Object*> objects_;
    std::vector<uint32_t> free_slots_;
    std::vector<RemovedObject> removed_;
    std::set<const DescriptorArrays*> versions_;
    /// The ranges of `versions_` by their beginnings, each with the greatest end so far.
    std::vector<std::pair<uintptr_t, uintptr_t>> index_;
    bool is_index_stale_ = false;
};

Object::Object(const weft::Device& device, ir::ObjectKind kind, const Value& descriptor,
               std::shared_ptr<const void> resources)
    : device_(device.state()), descriptor_(descriptor), resources_(std::move(resources)) {
    ObjectTable& table = ObjectTable::get(device_);
    id_ = table.add_object(*this, kind);
    try {
        table.write_descriptor(*this, descriptor);
    } catch (...) {
        table.remove_object(*this);
        throw;
    }
}

Object::~Object() { ObjectTable::get(device_).remove_object(*this); }

void Object::set_descriptor(const Value& descriptor) {
    ObjectTable::get(device_).write_descriptor(*this, descriptor);
    descriptor_ = descriptor;
}

void allocate_object_table(Device& device) { ObjectTable::get(device); }

bool overlaps_object_arrays(Device& device, ir::ByteRange bytes) { return ObjectTable::get(device).overlaps(bytes); }

void update_derived_arrays(Device& device, const std::byte* address) {
    const std::byte* const table = device.object_table;
    const size_t slot = (std::bit_cast<uintptr_t>(address) - std::bit_cast<uintptr_t>(table)) / ir::object_slot_bytes;
    if (!table || slot >= ir::object_slot_count) return;
    const std::shared_ptr<Object> object = ObjectTable::get(device).find_object(slot);
    if (object && object->derive_arrays) object->derive_arrays(object->id());
}

ObjectArrays collect_object_arrays(Device& device) { return ObjectTable::get(device).collect_arrays(); }

}  // namespace weft::runtime
