#include "runtime/kernel/library.h"

#include <map>
#include <mutex>

#include "builtins/library/library.h"
#include "runtime/core/fork.h"

namespace weft::runtime {

Module get_library_module(const weft::Device& device, std::string_view name) {
    static Mutex mutex;
    static auto& modules = *new std::map<std::pair<std::string, std::string>, Module>;
    const std::pair key(device.name(), builtins::get_library_file_name(name));
    const std::scoped_lock lock(mutex);
    auto found = modules.find(key);
    if (found == modules.end()) {
        found = modules.emplace(key, compile(device, builtins::get_library_source(name), {.name = key.second})).first;
    }
    return found->second;
}

}  // namespace weft::runtime
