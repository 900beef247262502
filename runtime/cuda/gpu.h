#pragma once

#include "runtime/cuda/element_copier.h"
#include "runtime/cuda/owner_queue.h"
#include "runtime/cuda/stream.h"

namespace weft::cuda {

/// A GPU as a device. Its context is created by the first call that needs one.
class Gpu final : public runtime::Device {
public:
    explicit Gpu(int ordinal);

    /// Throws `ArgumentError` if `device` is the CPU, saying that `purpose`, such as "a graph", needs a GPU.
    static Gpu& from(runtime::Device& device, std::string_view purpose);

    const GpuAttributes attributes;
    ElementCopier element_copier;

    Context& get_context() { return get_resources().context; }
    OwnerQueue& get_owner_queue() { return get_resources().owner_queue; }

    std::shared_ptr<std::byte> allocate(size_t bytes) override;
    void require_reachable(const void* address) override;
    bool can_access(const runtime::Device& other) const override;
    std::shared_ptr<void> adopt_owner(std::shared_ptr<void> owner, size_t bytes) override;
    Stream& default_stream() override { return *get_resources().default_stream; }
    std::shared_ptr<runtime::Stream> make_stream(std::optional<void*> native) override;
    std::shared_ptr<runtime::Executable> load(const ir::Kernel& kernel, const runtime::CodeOptions& options) override;

private:
    struct Resources {
        explicit Resources(Gpu& gpu);

        Context& context;
        OwnerQueue owner_queue;
        std::shared_ptr<Stream> default_stream;
    };

    Resources& get_resources();

    std::once_flag resources_flag_;
    std::optional<Resources> resources_;
    std::mutex mutex_;
    /// Of the host's streams.
    std::map<StreamHandle, std::shared_ptr<ReportChannel>> report_channels_;
};

}  // namespace weft::cuda
