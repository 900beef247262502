# Unity builds: the sources of one directory are compiled as one translation unit, which takes a third of the time of a
# full build, and of clang-tidy. So names in anonymous namespaces must be unique within their directory.

function(weft_enable_unity_build directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "^${directory}/.*[.]cpp$")
    if(NOT sources)
      continue()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # GCC takes each included source for a header, and warns of the types in its anonymous namespace.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
    foreach(source ${sources})
      cmake_path(GET source PARENT_PATH parent)
      cmake_path(GET parent FILENAME group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory ${subdirectories})
    weft_enable_unity_build(${subdirectory})
  endforeach()
endfunction()

weft_enable_unity_build(${PROJECT_SOURCE_DIR})
