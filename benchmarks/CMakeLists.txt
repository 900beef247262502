find_package(TBB 2021 REQUIRED)

foreach(program accuracy host latency limits races)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE weft::weft)
endforeach()

target_link_libraries(limits PRIVATE TBB::tbb)
target_compile_options(limits PRIVATE -O3 -march=native -ffp-contract=fast)

if(TARGET CUDA::nvrtc)
  add_subdirectory(gpu)
endif()
