#include "runtime/tape/host_writes.h"

#include "runtime/tape/array_kernels.h"

namespace weft::runtime {

void HostWriteDetector::watch(const Array& array) {
    const auto is_same = [&](const Array& other) { return has_same_elements(array, other); };
    if (!array.state().is_host_writable() || watched_.overlaps_any(array, is_same)) return;
    checksums_[&array.state()] = compute_checksum(array);
    watched_.add(array);
}

void HostWriteDetector::unwatch(const Array& array) {
    checksums_.erase(&array.state());
    watched_.remove(array);
}

bool HostWriteDetector::has_changed(const Array& watched) {
    const bool may_change_later = watched.state().is_host_writable();
    const bool has_changed = compute_checksum(watched) != checksums_.lookup(&watched.state());
    if (has_changed || !may_change_later) unwatch(watched);
    return has_changed;
}

}  // namespace weft::runtime
