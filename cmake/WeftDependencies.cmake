# Every dependency comes through find_package; set CMAKE_PREFIX_PATH or NAME_DIR to supply your own.

find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)
find_package(sleef REQUIRED)
find_package(dlpack REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(blosc REQUIRED IMPORTED_TARGET blosc)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
# Compiled from its header, so that the library does not depend on it at run time.
find_path(TINYOBJLOADER_INCLUDE_DIR tiny_obj_loader.h REQUIRED)

# LLVM's version file accepts only an exact major.minor. Debian keeps each release under its own prefix.
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# weft_llvm_components(NAME component...) makes a target for some of LLVM's static libraries.
function(weft_llvm_components name)
  llvm_map_components_to_libnames(libraries ${ARGN})
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(${name} INTERFACE ${libraries})
  # Under AddressSanitizer, LLVM's headers would poison memory that its uninstrumented libraries then use.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[^ ]*address")
    target_compile_definitions(${name} INTERFACE __asan_poison_memory_region=__asan_unpoison_memory_region)
  endif()
endfunction()

weft_llvm_components(weft_llvm_support support)
