#include "weft/device.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "runtime/core/backend.h"
#include "runtime/core/errors.h"

namespace weft {
namespace {

/// The streams of this thread's scopes, innermost last.
thread_local std::vector<runtime::Stream*> scoped_streams;

runtime::Device& find_device(std::string_view name) {
    if (name == "cpu") return runtime::cpu_backend().device(0);
    llvm::StringRef rest = name == "cuda" ? "cuda:0" : name;
    uint16_t ordinal = 0;
    if (!rest.consume_front("cuda:") || rest.getAsInteger(10, ordinal)) {
        runtime::throw_argument_error("no device is called '{}'; the names are cpu, cuda and cuda:N", name);
    }
    return runtime::cuda_backend().device(ordinal);
}

}  // namespace

runtime::Stream& runtime::Device::stream() {
    for (Stream* scoped : llvm::reverse(scoped_streams)) {
        if (&scoped->device == this) return *scoped;
    }
    return default_stream();
}

// Devices outlive their handles, which therefore own nothing.
Device runtime::Device::handle() { return weft::Device(std::shared_ptr<Device>(std::shared_ptr<void>(), this)); }

Device::Device(std::string_view name) : Device(find_device(name).handle()) {}

const std::string& Device::name() const { return state().name; }
void Device::synchronize() const { state().stream().synchronize(); }

std::vector<Device> available_devices() {
    std::vector<Device> devices;
    for (runtime::Backend* backend : {&runtime::cpu_backend(), &runtime::cuda_backend()}) {
        for (int n = 0; n < backend->device_count(); ++n) {
            try {
                devices.push_back(backend->device(n).handle());
            } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): asking for it by name says why.
            }
        }
    }
    return devices;
}

Stream::Stream(const Device& device) : Handle(device.state().make_stream(std::nullopt)) {}
Stream::Stream(const Device& device, void* native) : Handle(device.state().make_stream(native)) {}

void* Stream::native() const { return state().native(); }
void Stream::synchronize() const { state().synchronize(); }

void Stream::wait(const Stream& other) const {
    if (state().device.is_host || other.state().device.is_host) {
        other.synchronize();
    } else {
        state().wait(other.state());
    }
}

StreamScope::StreamScope(Stream stream) : stream_(std::move(stream)) { scoped_streams.push_back(&stream_.state()); }
StreamScope::~StreamScope() {
    // A graph capture has a scope of its own, whose end need not nest with the host's scopes.
    const auto found = std::ranges::find(scoped_streams.rbegin(), scoped_streams.rend(), &stream_.state());
    if (found != scoped_streams.rend()) scoped_streams.erase(std::next(found).base());
}

}  // namespace weft
