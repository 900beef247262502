#pragma once

#include "tests/support/kernels.h"

namespace weft::test {

/// Emulated or real. The tests in this directory need at least one.
inline std::vector<Device> gpus() {
    std::vector<Device> devices = available_devices();
    devices.erase(devices.begin());
    if (devices.empty()) devices.emplace_back("cuda");
    return devices;
}

/// What the next synchronisation throws about a kernel, or nothing.
template <class Queue>
std::string fault_on(const Queue& queue) {
    try {
        queue.synchronize();
    } catch (const KernelFault& error) {
        return error.diagnostics()[0].message + ", " + error.diagnostics()[0].notes.at(0).message;
    }
    return "";
}

}  // namespace weft::test
