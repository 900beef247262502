#include "runtime/primitives/library_kernel.h"

#include <map>
#include <mutex>

#include "runtime/core/fork.h"
#include "runtime/kernel/library.h"

namespace weft::runtime {

Kernel get_library_kernel(const weft::Device& device, std::string_view module, std::string_view name,
                          const LaunchOptions& options) {
    static Mutex mutex;
    // Never destroyed, because the compiled code must not outlive the devices' libraries.
    static auto& kernels = *new std::map<std::tuple<const Device*, std::string, std::string>, Kernel, std::less<>>;
    const std::tuple key(&device.state(), module, name);
    const std::scoped_lock lock(mutex);
    if (const auto cached = kernels.find(key); cached != kernels.end()) return cached->second;
    return kernels.emplace(key, get_library_module(device, module)[name].with(options)).first->second;
}

}  // namespace weft::runtime
