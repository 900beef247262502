#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_stream : runtime::CHandle<Stream> {
    using CHandle::CHandle;
};
struct weft_event : runtime::CHandle<Event> {
    using CHandle::CHandle;
};

namespace {

thread_local std::vector<std::unique_ptr<StreamScope>> stream_scopes;

}  // namespace

weft_status weft_get_available_devices(weft_names** devices) {
    return create_object(devices, [&] {
        std::vector<std::string> names;
        for (const Device& device : available_devices()) names.push_back(device.name());
        return names;
    });
}

weft_status weft_synchronize(const char* device) {
    return catch_errors([&] { to_device(device).synchronize(); });
}

weft_status weft_synchronize_device(const char* device) {
    return catch_errors([&] { synchronize_device(to_device(device)); });
}

weft_status weft_stream_create(const char* device, weft_stream** stream) {
    return create_object(stream, [&] { return Stream(to_device(device)); });
}

weft_status weft_stream_wrap(const char* device, void* native, weft_stream** stream) {
    return create_object(stream, [&] { return Stream(to_device(device), native); });
}

void* weft_stream_get_native(const weft_stream* stream) { return stream ? stream->object.native() : nullptr; }

weft_status weft_stream_wait(const weft_stream* stream, const weft_stream* other) {
    return catch_errors([&] { unwrap(stream).wait(unwrap(other)); });
}

weft_status weft_stream_synchronize(const weft_stream* stream) {
    return catch_errors([&] { unwrap(stream).synchronize(); });
}

weft_status weft_stream_push(const weft_stream* stream) {
    return catch_errors([&] { stream_scopes.push_back(std::make_unique<StreamScope>(unwrap(stream))); });
}

weft_status weft_stream_pop() {
    return catch_errors([&] {
        if (stream_scopes.empty()) throw_argument_error("this thread has no stream from weft_stream_push");
        stream_scopes.pop_back();
    });
}

weft_status weft_event_record(const char* device, weft_event** event) {
    return create_object(event, [&] { return Event(to_device(device)); });
}

weft_status weft_event_is_done(const weft_event* event, bool* is_done) {
    return store_result(is_done, [&] { return unwrap(event).is_done(); });
}

weft_status weft_event_synchronize(const weft_event* event) {
    return catch_errors([&] { unwrap(event).synchronize(); });
}

weft_status weft_event_hold_back(const weft_event* event, const char* device) {
    return catch_errors([&] { unwrap(event).hold_back(to_device(device)); });
}

weft_status weft_event_get_milliseconds_since(const weft_event* event, const weft_event* earlier,
                                              double* milliseconds) {
    return store_result(milliseconds, [&] { return unwrap(event).milliseconds_since(unwrap(earlier)); });
}

weft_status weft_get_gpu_properties(const char* gpu, weft_gpu_properties* properties) {
    return store_result(properties, [&] {
        const GpuProperties found = get_gpu_properties(to_device(gpu));
        weft_gpu_properties converted{
            {}, found.architecture, found.multiprocessor_count, found.max_shared_bytes, found.memory_bytes};
        found.name.copy(converted.name, sizeof converted.name - 1);
        return converted;
    });
}

weft_status weft_get_free_memory(const char* gpu, size_t* bytes) {
    return store_result(bytes, [&] { return get_free_memory(to_device(gpu)); });
}

weft_status weft_get_pool_usage(const char* gpu, weft_pool_usage* usage) {
    return store_result(usage, [&] { return std::bit_cast<weft_pool_usage>(get_pool_usage(to_device(gpu))); });
}

weft_status weft_reset_pool_peak(const char* gpu) {
    return catch_errors([&] { reset_pool_peak(to_device(gpu)); });
}

weft_status weft_set_pool_release_threshold(const char* gpu, uint64_t bytes) {
    return catch_errors([&] { set_pool_release_threshold(to_device(gpu), bytes); });
}

weft_status weft_get_cuda_driver_version(int* version) { return store_result(version, get_cuda_driver_version); }

weft_status weft_get_nvrtc_version(int* version) { return store_result(version, get_nvrtc_version); }

weft_status weft_add_nvrtc_directory(const char* directory) {
    return catch_errors([&] { add_nvrtc_directory(require_non_null(directory)); });
}

weft_status weft_is_stream_capturing(const char* gpu, bool* is_capturing) {
    return store_result(is_capturing, [&] { return is_stream_capturing(to_device(gpu)); });
}

weft_status weft_wait_for_native_stream(const char* gpu, void* producer) {
    return catch_errors([&] { wait_for_native_stream(to_device(gpu), producer); });
}

weft_status weft_make_native_stream_wait(const char* gpu, void* consumer) {
    return catch_errors([&] { make_native_stream_wait(to_device(gpu), consumer); });
}

weft_status weft_is_peer_access_supported(const char* owner, const char* peer, bool* is_supported) {
    return store_result(is_supported, [&] { return is_peer_access_supported(to_device(owner), to_device(peer)); });
}

weft_status weft_is_peer_access_enabled(const char* owner, const char* peer, bool* is_enabled) {
    return store_result(is_enabled, [&] { return is_peer_access_enabled(to_device(owner), to_device(peer)); });
}

weft_status weft_set_peer_access_enabled(const char* owner, const char* peer, bool is_enabled) {
    return catch_errors([&] { set_peer_access_enabled(to_device(owner), to_device(peer), is_enabled); });
}
