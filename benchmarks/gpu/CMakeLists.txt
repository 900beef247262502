add_executable(gpu_compile_time compile_time.cpp)
target_link_libraries(gpu_compile_time PRIVATE weft::weft CUDA::nvrtc)
# CMake links the driver along with NVRTC, and this must start without one.
target_link_options(gpu_compile_time PRIVATE LINKER:--as-needed)

add_executable(gpu_speed speed.cpp)
target_link_libraries(gpu_speed PRIVATE weft::weft CUDA::nvrtc CUDA::cuda_driver)

# The GPU does the work that is timed.
target_compile_options(gpu_speed PRIVATE -O1)
