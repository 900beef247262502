#include "runtime/cpu/stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "runtime/core/errors.h"
#include "runtime/core/workers.h"

namespace weft::cpu {
namespace {

void repeat_pattern(std::byte* to, std::span<const std::byte> pattern, size_t count) {
    const size_t total = pattern.size() * count;
    if (std::ranges::all_of(pattern, [&](std::byte byte) { return byte == pattern[0]; })) {
        std::memset(to, static_cast<int>(pattern[0]), total);
        return;
    }
    // Doubles the filled prefix until it is a block that stays in cache, then repeats that block.
    constexpr size_t cached_bytes = 16 << 10;
    size_t block = pattern.size();
    std::memcpy(to, pattern.data(), std::min(block, total));
    for (size_t done = block; done < total;) {
        std::memcpy(to + done, to, std::min(block, total - done));
        done += block;
        if (block < cached_bytes) block = done;
    }
}

/// A moment in time.
class Event final : public runtime::DeviceEvent {
public:
    using DeviceEvent::DeviceEvent;

    bool is_done() const override { return true; }
    void synchronize() const override {}
    void hold_back(runtime::Device&) const override {}
    double milliseconds_since(const DeviceEvent& earlier) const override {
        return std::chrono::duration<double, std::milli>(time_ - static_cast<const Event&>(earlier).time_).count();
    }

private:
    std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

void Stream::copy(const runtime::Transfer& transfer) {
    if (transfer.rows == 1) {
        return runtime::parallel_for_ranges(transfer.width, 1, [&](size_t first, size_t count) {
            std::memcpy(transfer.to + first, transfer.from + first, count);
        });
    }
    runtime::parallel_for_ranges(transfer.rows, transfer.width, [&](size_t first, size_t count) {
        for (size_t row = first; row < first + count; ++row)
            std::memcpy(transfer.to + row * transfer.to_pitch, transfer.from + row * transfer.from_pitch,
                        transfer.width);
    });
}

void Stream::fill(std::byte* to, std::span<const std::byte> pattern, size_t count) {
    runtime::parallel_for_ranges(count, pattern.size(), [&](size_t first, size_t range_count) {
        repeat_pattern(to + first * pattern.size(), pattern, range_count);
    });
}

std::shared_ptr<const runtime::DeviceEvent> Stream::record_event() { return std::make_shared<const Event>(device); }

std::unique_ptr<runtime::StreamCapture> Stream::begin_capture(bool is_external) {
    if (is_external) runtime::throw_argument_error("the CPU has no external captures");
    return nullptr;
}

}  // namespace weft::cpu
