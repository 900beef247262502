#include "runtime/tape/snapshot.h"

#include <algorithm>
#include <cstring>

#include "runtime/array/object_table.h"

namespace weft::runtime {

Snapshot::Snapshot(const MemoryRange& of) : Snapshot(of, of.begin) {}

Snapshot::Snapshot(MemoryRange of, const std::byte* contents)
    : range_(std::move(of)), contents_(range_.array.state().device->allocate(range_.size())) {
    range_.stream().copy({contents_.get(), contents, range_.size()});
}

void Snapshot::restore() const { range_.stream().copy({range_.begin, contents_.get(), range_.size()}); }

void Snapshot::retake() const { range_.stream().copy({contents_.get(), range_.begin, range_.size()}); }

Snapshot Snapshot::get_changed_part() const {
    constexpr size_t block = 256;
    if (!range_.array.state().device->is_host) return *this;
    MemoryRange part = range_;
    const auto get_saved = [&](const std::byte* address) { return contents_.get() + (address - range_.begin); };
    const auto is_same = [&](const std::byte* address) { return std::memcmp(address, get_saved(address), block) == 0; };
    while (part.size() > block && is_same(part.begin)) part.begin += block;
    while (part.size() > block && is_same(part.end - block)) part.end -= block;
    return part.size() > range_.size() / 2 ? *this : Snapshot(part, get_saved(part.begin));
}

std::vector<Snapshot> take_snapshots(const std::vector<Array>& arrays) {
    std::vector<Snapshot> snapshots;
    snapshots.reserve(arrays.size());
    for (const Array& array : arrays) snapshots.emplace_back(MemoryRange(array));
    return snapshots;
}

void restore_snapshots(std::span<const Snapshot> snapshots) {
    std::ranges::for_each(snapshots, &Snapshot::restore);
    for (const Snapshot& snapshot : snapshots)
        update_derived_arrays(*snapshot.range().array.state().device, snapshot.range().begin);
}

void run_and_restore(const std::vector<Snapshot>& snapshots, llvm::function_ref<void()> work) {
    try {
        work();
    } catch (...) {
        restore_snapshots(snapshots);
        throw;
    }
    restore_snapshots(snapshots);
}

}  // namespace weft::runtime
