#pragma once

#include <cstdarg>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::cpu {

/// Buffers what kernel threads print, so that it can be flushed in thread order.
class PrintBuffer {
public:
    void add(int64_t thread, const char* format, va_list values);
    void merge(PrintBuffer& other);
    bool is_empty() const { return messages_.empty(); }
    /// Whether the buffer must be flushed now, even before earlier threads are done.
    bool is_full() const;
    void flush(const std::function<void(std::string_view)>& receiver);

private:
    std::vector<std::pair<int64_t, std::string>> messages_;
    size_t bytes_ = 0;
};

}  // namespace weft::cpu
