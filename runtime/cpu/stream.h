#pragma once

#include "runtime/core/backend.h"

namespace weft::cpu {

/// A stream that queues nothing: each call does its work before it returns.
class Stream final : public runtime::Stream {
public:
    using runtime::Stream::Stream;

    void copy(const runtime::Transfer& transfer) override;
    void fill(std::byte* to, std::span<const std::byte> pattern, size_t count) override;
    void wait(runtime::Stream&) override {}
    void synchronize() override {}
    void* native() const override { return nullptr; }
    std::shared_ptr<const runtime::DeviceEvent> record_event() override;
    std::unique_ptr<runtime::StreamCapture> begin_capture(bool is_external) override;
};

}  // namespace weft::cpu
