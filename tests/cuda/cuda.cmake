option(WEFT_REQUIRE_CUDA_TOOLKIT "Fail where the CUDA tests would be skipped" OFF)

if(TARGET CUDA::nvrtc)
  add_subdirectory(cuda/emulator)
  set(emulator ${CMAKE_CURRENT_BINARY_DIR}/cuda/emulator)

  weft_add_tests(cuda weft_test_support weft_codegen_cuda CUDA::cuda_driver)
  add_dependencies(test_cuda emulator)
  set_property(TEST cuda PROPERTY ENVIRONMENT EMULATOR_GPUS=90,75)

  add_test(NAME cuda_lazy_context COMMAND test_cuda [fresh_process])
  add_test(NAME cuda_old_driver COMMAND test_cuda [old_driver])
  set_property(TEST cuda_old_driver PROPERTY ENVIRONMENT EMULATOR_DRIVER_VERSION=12090 EMULATOR_NVRTC_VERSION=12090)

  set(benchmark ${PROJECT_SOURCE_DIR}/benchmarks/gpu)
  add_test(NAME cuda_benchmark COMMAND gpu_speed ${benchmark} 0.00002)
  add_test(NAME cuda_no_spills
           COMMAND ${CMAKE_COMMAND} -D WEFT=$<TARGET_FILE:weft_command> -D PTXAS=${CUDAToolkit_BIN_DIR}/ptxas
                   -D KERNELS=${benchmark}/kernels.py -D SCRATCH=${CMAKE_CURRENT_BINARY_DIR}/cuda
                   -P ${CMAKE_CURRENT_LIST_DIR}/no_spills.cmake)

  # Under CTest the GPU is always the emulated one. Run by hand, or from scripts/pack-gpu, tests find a real one.
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${emulator})
elseif(WEFT_REQUIRE_CUDA_TOOLKIT)
  message(FATAL_ERROR "The CUDA tests need the CUDA toolkit, 12.8 or later; set CUDAToolkit_ROOT to its directory")
else()
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA toolkit")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()

add_test(NAME cuda_missing_parts
         COMMAND ${CMAKE_COMMAND} -D WEFT=$<TARGET_FILE:weft_command> -D SCRATCH=${CMAKE_CURRENT_BINARY_DIR}/cuda
                 -D EMULATOR=${emulator} -P ${CMAKE_CURRENT_LIST_DIR}/missing_parts.cmake)
