#include "runtime/cuda/library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdlib>
#include <exception>

#include "weft/error.h"

namespace weft::cuda {

Library::Library(std::string what, const char* variable, const std::vector<std::string>& candidates,
                 const std::function<void(const Library&)>& require_usable)
    : what_(std::move(what)) {
    const char* chosen = std::getenv(variable);
    std::string open_error;
    std::exception_ptr rejection;
    for (const std::string& path : chosen && *chosen ? std::vector<std::string>{chosen} : candidates) {
        handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        if (!handle_) {
            if (open_error.empty()) open_error = dlerror();
            continue;
        }
        try {
            if (require_usable) require_usable(*this);
            return;
        } catch (const DeviceError&) {
            if (!rejection) rejection = std::current_exception();
        }
    }
    if (rejection) std::rethrow_exception(rejection);
    throw DeviceError(
        fmt::format("{} is not available ({}); install it, or set {} to its path", what_, open_error, variable));
}

void* Library::find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (!address) throw DeviceError(fmt::format("{} has no {}; Weft needs CUDA 12.4 or later", what_, symbol));
    return address;
}

std::string Library::path() const {
    const link_map* loaded = nullptr;
    dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
    return loaded->l_name;
}

}  // namespace weft::cuda
