# Someone else's project. It finds an installed Weft or, given -D WEFT_GIT_URL=..., fetches and builds one.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

set(EXAMPLES ${PROJECT_SOURCE_DIR}/../../examples CACHE PATH "The examples of Weft")
set(WEFT_GIT_TAG main CACHE STRING "The revision to fetch")

if(WEFT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_GIT_URL} GIT_TAG ${WEFT_GIT_TAG})
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(weft_pc REQUIRED IMPORTED_TARGET weft)
  add_executable(by_pkg_config ${EXAMPLES}/c_host/host.c)
  target_link_libraries(by_pkg_config PRIVATE PkgConfig::weft_pc)
endif()

add_executable(without_weft ${EXAMPLES}/standalone/main.c)
weft_add_kernels(without_weft ${EXAMPLES}/standalone/orbits.py)

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE weft::weft ${CMAKE_DL_LIBS})
target_compile_definitions(consumer PRIVATE KERNELS="${PROJECT_SOURCE_DIR}/kernels.py")
