# Two libraries with the names of NVIDIA's. With this directory on LD_LIBRARY_PATH, any program has an emulated GPU.

set(headers ${CMAKE_CURRENT_SOURCE_DIR}/device.h ${CMAKE_CURRENT_SOURCE_DIR}/machine.h
    ${CMAKE_CURRENT_SOURCE_DIR}/tile_instructions.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header ${headers})
  file(MD5 ${header} hash)
  string(APPEND headers_hash ${hash})
endforeach()

add_library(emulator_driver SHARED contexts.cpp graphs.cpp memory.cpp modules.cpp streams.cpp threads.cpp)
set_target_properties(emulator_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_source_files_properties(modules.cpp PROPERTIES COMPILE_DEFINITIONS
  "EMULATOR_COMPILER=\"${CMAKE_CXX_COMPILER}\";EMULATOR_DIRECTORY=\"${CMAKE_CURRENT_SOURCE_DIR}\";EMULATOR_HEADERS_HASH=\"${headers_hash}\"")
# Sanitizers cannot follow a switch of stacks.
set_source_files_properties(threads.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

add_library(emulator_nvrtc SHARED nvrtc.cpp)
set_target_properties(emulator_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION ${CUDAToolkit_VERSION_MAJOR})
target_compile_definitions(emulator_nvrtc PRIVATE EMULATOR_REAL_NVRTC="${CUDA_nvrtc_LIBRARY}")
# Programs that are linked with the real one ask for its symbols' version.
target_link_options(emulator_nvrtc PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/nvrtc.map)
file(CONFIGURE OUTPUT nvrtc.map CONTENT "libnvrtc.so.${CUDAToolkit_VERSION_MAJOR} { global: nvrtc*; local: *; };")

foreach(library emulator_driver emulator_nvrtc)
  set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET default)
  target_include_directories(${library} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(${library} PRIVATE EMULATOR_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
  target_compile_options(${library} PRIVATE -O1)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
add_custom_target(emulator DEPENDS emulator_driver emulator_nvrtc)
