# The Python package. In a build tree it is laid out in python/weft, with links to its sources, ready to import.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/weft)
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
# nanobind uses the stable ABI if the component above was found, which is from Python 3.12.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE weft dlpack::dlpack)
weft_use_system_libstdcxx(_core)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

set(stubs ${package}/_values/registry.pyi)
file(MAKE_DIRECTORY ${package}/_values)
add_custom_command(OUTPUT ${stubs} DEPENDS _core weft write_stubs.py
                   COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py $<TARGET_FILE:_core> ${stubs})
add_custom_target(weft_python ALL DEPENDS ${stubs})

if(SKBUILD)
  # A wheel cannot hold links, so the library goes in under the one name that the module asks for.
  set_target_properties(weft_command PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS _core weft_command DESTINATION weft)
  install(PROGRAMS weft_command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME weft)
  install(FILES $<TARGET_FILE:weft> DESTINATION weft RENAME $<TARGET_SONAME_FILE_NAME:weft>)
  install(FILES ${stubs} DESTINATION weft/_values)
  target_link_options(weft PRIVATE LINKER:--strip-all)
else()
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/weft)
  file(GLOB_RECURSE modules RELATIVE ${source} CONFIGURE_DEPENDS weft/*.py weft/*.pyi weft/py.typed)
  foreach(module ${modules})
    cmake_path(GET module PARENT_PATH directory)
    file(MAKE_DIRECTORY ${package}/${directory})
    file(CREATE_LINK ${source}/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()
