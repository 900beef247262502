#include "runtime/cpu/print_buffer.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

namespace weft::cpu {

void PrintBuffer::add(int64_t thread, const char* format, va_list values) {
    char* printed = nullptr;
    const int length = vasprintf(&printed, format, values);
    if (length < 0) throw std::bad_alloc();
    const std::unique_ptr<char, void (*)(void*)> text(printed, std::free);
    messages_.emplace_back(thread, std::string(text.get(), length));
    bytes_ += length + sizeof messages_.back();
}

void PrintBuffer::merge(PrintBuffer& other) { std::ranges::move(other.messages_, std::back_inserter(messages_)); }

bool PrintBuffer::is_full() const { return bytes_ >= 8 << 20; }

void PrintBuffer::flush(const std::function<void(std::string_view)>& receiver) {
    std::vector<std::pair<int64_t, size_t>> order;
    order.reserve(messages_.size());
    for (size_t n = 0; n < messages_.size(); ++n) order.emplace_back(messages_[n].first, n);
    std::ranges::sort(order);
    std::string text;
    for (const auto& [thread, n] : order) text += messages_[n].second;
    *this = {};
    receiver(text);
}

}  // namespace weft::cpu
