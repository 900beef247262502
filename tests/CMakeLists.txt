find_package(Catch2 REQUIRED)

add_library(weft_catch STATIC support/main.cpp)
target_include_directories(weft_catch PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(weft_catch PUBLIC WEFT_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_link_libraries(weft_catch PUBLIC Catch2::Catch2)
# Test code runs once: optimising it would only lengthen the build.
target_compile_options(weft_catch PUBLIC -O0)

add_library(weft_test_support STATIC support/kernels.cpp)
target_link_libraries(weft_test_support PUBLIC weft_catch weft)

# weft_add_tests(DIRECTORY library...) builds test_NAME from the sources in DIRECTORY, whose last component is NAME.
function(weft_add_tests directory)
  cmake_path(GET directory FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE weft_catch ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

weft_add_tests(ir weft_ir)
weft_add_tests(codegen weft_test_support weft_ir)
weft_add_tests(end_to_end/atomics weft_test_support fmt::fmt)
weft_add_tests(frontend weft_frontend)
weft_add_tests(end_to_end/language weft_test_support)
weft_add_tests(runtime weft_test_support dlpack::dlpack)
weft_add_tests(runtime/cpu weft_runtime)
weft_add_tests(end_to_end/tiles weft_test_support fmt::fmt)
weft_add_tests(end_to_end/autodiff weft_test_support fmt::fmt)
weft_add_tests(end_to_end/races weft_test_support fmt::fmt)
weft_add_tests(property weft_test_support)

weft_add_tests(tools weft_test_support)
add_dependencies(test_tools weft_command reload)
target_compile_definitions(test_tools PRIVATE WEFT_COMMAND="$<TARGET_FILE:weft_command>"
                           RELOAD_EXAMPLE="$<TARGET_FILE:reload>" C_COMPILER="${CMAKE_C_COMPILER}"
                           CMAKE_COMMAND="${CMAKE_COMMAND}" KNOWN_LEAKS="${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt")

add_test(NAME package
         COMMAND ${CMAKE_COMMAND} -D BUILD=${PROJECT_BINARY_DIR} -D SCRATCH=${CMAKE_CURRENT_BINARY_DIR}/package
                 -D CXX=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}" -D LLVM=${LLVM_LIBRARY_DIR}/libLLVM.so
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/package/check.cmake)

add_subdirectory(fuzz)

weft_add_tests(builtins weft_test_support weft_builtins)
target_compile_definitions(test_builtins PRIVATE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(WEFT_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_property(TEST python PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python WEFT_VERIFY_IR=1)
  add_test(NAME docs COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/docs)
  set_property(TEST docs PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python WEFT_BUILD_DIR=${PROJECT_BINARY_DIR}
               CXX=${CMAKE_CXX_COMPILER} CC=${CMAKE_C_COMPILER})
endif()

# Last, since it gives the tests above an emulated GPU.
include(cuda/cuda.cmake)
