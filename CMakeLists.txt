cmake_minimum_required(VERSION 4.4)
project(weft VERSION 0.1.0 DESCRIPTION "A JIT compiler for Warp's kernel language" LANGUAGES C CXX)

option(WEFT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(WEFT_BUILD_FUZZERS "Link the fuzz targets with libFuzzer; see the preset `fuzz`" OFF)
option(WEFT_UNITY_BUILD "Compile each directory as one translation unit, for a faster full build" ON)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(WeftTargets)
include(WeftDependencies)

# Each stage links only to those above it.
add_subdirectory(ir)
add_subdirectory(builtins)
add_subdirectory(frontend)
add_subdirectory(codegen/native)
add_subdirectory(codegen/routines)
add_subdirectory(codegen/cpu)
add_subdirectory(codegen/cuda)
add_subdirectory(runtime)
add_subdirectory(tools)
if(WEFT_BUILD_PYTHON)
  add_subdirectory(python)
endif()

# A wheel holds only the package and the command.
if(NOT SKBUILD)
  include(WeftInstall)
  include(WeftKernels)
endif()

if(WEFT_BUILD_TESTS)
  enable_testing()
  find_package(CUDAToolkit 12.8 QUIET)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
  add_subdirectory(tests)
endif()

if(WEFT_UNITY_BUILD)
  include(WeftUnity)
endif()
