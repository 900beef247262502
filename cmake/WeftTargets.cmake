# The settings that every Weft target shares.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Weft requires GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "docs/building.md says how to install it.")
endif()

# By default clang takes the standard library of the distribution's GCC, which may be too old.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND WEFT_BUILD_FUZZERS)
  execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_directory)
  string(APPEND CMAKE_CXX_FLAGS " --gcc-install-dir=${gcc_directory}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(PROJECT_IS_TOP_LEVEL)
  find_program(CCACHE_PROGRAM ccache)
  if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  endif()
endif()

# Constant folding must round exactly as the generated code does, so the host compiler may not fuse.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# LD_LIBRARY_PATH overrides DT_RUNPATH but not DT_RPATH, which some linkers write by default.
add_link_options(LINKER:--enable-new-dtags LINKER:--as-needed)

# weft_use_system_libstdcxx(TARGET) lets TARGET run with the distribution's libstdc++, which may be older than the
# compiler's. The few functions that it lacks are linked statically. Linking all of libstdc++ statically would give the
# process a second exception run time.
file(GLOB system_libstdcxx /usr/lib/x86_64-linux-gnu/libstdc++.so.6.* /usr/lib64/libstdc++.so.6.*)
list(SORT system_libstdcxx COMPARE NATURAL)
list(POP_FRONT system_libstdcxx oldest_libstdcxx)
set(WEFT_SYSTEM_LIBSTDCXX ${oldest_libstdcxx} CACHE FILEPATH "The oldest libstdc++ that Weft must run with")
# By its path, since the search path may begin with the directory of an older C compiler.
find_library(WEFT_STATIC_LIBSTDCXX libstdc++.a HINTS ${gcc_directory} ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
function(weft_use_system_libstdcxx target)
  target_link_options(${target} PRIVATE -nostdlib++ LINKER:--exclude-libs=libstdc++.a)
  set(CMAKE_CXX_STANDARD_LIBRARIES "${WEFT_SYSTEM_LIBSTDCXX} ${WEFT_STATIC_LIBSTDCXX} -lm" PARENT_SCOPE)
endfunction()

# weft_add_stage(NAME [library...]) makes one static library of the sources in and below this directory.
function(weft_add_stage name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# weft_embed_files(TARGET NAME file...) writes the include file NAME for TARGET's sources. It holds an initializer
# `{"file name", "text"},` for each text file. It is written at configure time, so that linters find it without a build.
function(weft_embed_files target name)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  set(initializers "")
  foreach(path ${ARGN})
    cmake_path(GET path FILENAME file_name)
    file(READ ${path} text)
    string(APPEND initializers "{\"${file_name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${directory}/${name} CONTENT "@initializers@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_include_directories(${target} PRIVATE ${directory})
endfunction()
