// The functions of weft/gpu.h.
#include "weft/gpu.h"

#include <nanobind/stl/string.h>

#include <bit>

#include "core.h"

namespace weft::python {

void bind_gpu(nb::module_& module) {
    nb::class_<GpuProperties>(module, "GpuProperties")
        .def_ro("name", &GpuProperties::name)
        .def_ro("architecture", &GpuProperties::architecture)
        .def_ro("multiprocessor_count", &GpuProperties::multiprocessor_count)
        .def_ro("max_shared_bytes", &GpuProperties::max_shared_bytes)
        .def_ro("memory_bytes", &GpuProperties::memory_bytes);
    nb::class_<PoolUsage>(module, "PoolUsage")
        .def_ro("used_bytes", &PoolUsage::used_bytes)
        .def_ro("peak_bytes", &PoolUsage::peak_bytes)
        .def_ro("release_threshold", &PoolUsage::release_threshold);
    module.def("get_pool_usage", get_pool_usage);
    module.def("reset_pool_peak", reset_pool_peak);
    module.def("set_pool_release_threshold", set_pool_release_threshold);
    module.def("get_gpu_properties", get_gpu_properties);
    module.def("get_free_memory", get_free_memory);
    module.def("get_cuda_driver_version", get_cuda_driver_version);
    module.def("get_nvrtc_version", get_nvrtc_version);
    module.def("add_nvrtc_directory", add_nvrtc_directory);
    module.def("synchronize_device", synchronize_device, WithoutGil());
    module.def("is_stream_capturing", is_stream_capturing);
    module.def("wait_for_native_stream", [](const Device& gpu, uintptr_t producer) {
        wait_for_native_stream(gpu, std::bit_cast<void*>(producer));
    });
    module.def("make_native_stream_wait", [](const Device& gpu, uintptr_t consumer) {
        make_native_stream_wait(gpu, std::bit_cast<void*>(consumer));
    });
    module.def("is_peer_access_supported", is_peer_access_supported);
    module.def("is_peer_access_enabled", is_peer_access_enabled);
    module.def("set_peer_access_enabled", set_peer_access_enabled, WithoutGil());
}

}  // namespace weft::python
