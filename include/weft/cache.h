#pragma once

#include <cstdint>
#include <string>

#include "weft/handle.h"

namespace weft {

struct CacheOptions {
    /// Empty means `$WEFT_CACHE_DIR`, or else `weft` in `$XDG_CACHE_HOME` or `~/.cache`.
    std::string folder;
    /// The least recently used entries are evicted when the cache exceeds this size.
    uint64_t max_bytes = uint64_t{1} << 30;
};

/// From now on, this process keeps machine code on disk, where other processes find it. A cache that is damaged, full
/// or read-only costs only the time to compile.
WEFT_API void enable_cache(const CacheOptions& options = {});
WEFT_API void disable_cache();

}  // namespace weft
