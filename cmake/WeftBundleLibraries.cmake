# Run by CPack on the staged files. Copies the shared libraries that Weft needs, other than the C and C++ run times,
# into a private directory of the archive.

find_program(PATCHELF patchelf REQUIRED)
file(REAL_PATH ${CPACK_TEMPORARY_DIRECTORY} prefix)
file(REAL_PATH ${prefix}/${CPACK_WEFT_LIBDIR}/libweft.so library)
set(command ${prefix}/${CPACK_WEFT_BINDIR}/weft)
set(private_directory ${prefix}/${CPACK_WEFT_LIBDIR}/weft)

set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${command} LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR dependencies
     PRE_EXCLUDE_REGEXES "^(ld-linux|lib(weft|c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.])")

function(add_search_path binary directory)
  cmake_path(GET binary PARENT_PATH origin)
  file(RELATIVE_PATH relative_directory ${origin} ${directory})
  execute_process(COMMAND ${PATCHELF} --add-rpath $ORIGIN/${relative_directory} ${binary} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(MAKE_DIRECTORY ${private_directory})
foreach(dependency ${dependencies})
  cmake_path(GET dependency FILENAME name)
  file(COPY_FILE ${dependency} ${private_directory}/${name})
  add_search_path(${private_directory}/${name} ${private_directory})
endforeach()
add_search_path(${library} ${private_directory})
add_search_path(${command} ${private_directory})
