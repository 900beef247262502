#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace weft::runtime {

/// Lets a caller skip making a key that nothing would read.
bool cache_is_enabled();

/// Returns nothing if the cache is disabled or has no entry for `key`.
std::optional<std::string> load_cache_entry(std::string_view key);
/// Replaces the entry for `key`, if the cache is enabled and can be written.
void store_cache_entry(std::string_view key, const std::string& value);

/// The result of `produce`, read from the disk if this build of Weft has stored it under the same key. The key is any
/// text that holds all that the result depends on.
std::string cached_code(std::string_view key, const std::function<std::string()>& produce);

}  // namespace weft::runtime
