# Each directory is an object library. scripts/check_layers.py has the order in which they may include each other.
add_library(weft_runtime_settings INTERFACE)
target_compile_definitions(weft_runtime_settings INTERFACE WEFT_VERSION="${PROJECT_VERSION}")
target_include_directories(weft_runtime_settings INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(weft_runtime_settings INTERFACE weft_frontend weft_codegen_cpu weft_codegen_cuda dlpack::dlpack
                      PkgConfig::blosc ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

# All of the runtime, for the library and for the tests of its internals.
add_library(weft_runtime INTERFACE)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(directory ${entries})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  if(sources)
    add_library(weft_runtime_${directory} OBJECT ${sources})
    target_link_libraries(weft_runtime_${directory} PUBLIC weft_runtime_settings)
    target_link_libraries(weft_runtime INTERFACE weft_runtime_${directory})
    target_sources(weft_runtime INTERFACE $<TARGET_OBJECTS:weft_runtime_${directory}>)
  endif()
endforeach()
weft_embed_files(weft_runtime_cuda graph_kernels.inc ${CMAKE_CURRENT_SOURCE_DIR}/cuda/graph_kernels.cuh)
file(GLOB library_files CONFIGURE_DEPENDS repl/library/[a-z]*.py)
configure_file(${PROJECT_SOURCE_DIR}/python/weft/optim/__init__.py warp_optim.py COPYONLY)
weft_embed_files(weft_runtime_repl library_files.inc ${library_files} ${CMAKE_CURRENT_BINARY_DIR}/warp_optim.py)
target_link_libraries(weft_runtime_io PUBLIC PkgConfig::minizip)
target_include_directories(weft_runtime_geometry SYSTEM PRIVATE ${TINYOBJLOADER_INCLUDE_DIR})
target_compile_options(weft_runtime_cpu PRIVATE -fopenmp-simd)

# The library that hosts link. Every other stage, and LLVM, is hidden inside it.
add_library(weft SHARED)
add_library(weft::weft ALIAS weft)
# Raise the ABI version in a release for which hosts must be recompiled, so that the loader rejects the old ones.
set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 2)
target_compile_features(weft PUBLIC cxx_std_20)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/weft/*.h)
target_sources(weft PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
target_link_libraries(weft PRIVATE weft_runtime)
weft_use_system_libstdcxx(weft)

# Unused parts of LLVM would only add to the relocations and static constructors that every start pays for.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(weft PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
                    LINKER:-Bsymbolic-functions LINKER:--build-id=sha1)
# Worker threads run the library's code until the process ends.
target_link_options(weft PRIVATE LINKER:-z,nodelete)
set_target_properties(weft PROPERTIES LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)
