# weft_add_kernels(TARGET FILE.py... [CPU name] [OPTIONS word...])
#
# Compiles each file's kernels when the project is built, and links them into TARGET, which can then include "FILE.h".
# CPU is x86-64-v2 unless given, so that the program runs on other machines than the one that built it.
function(weft_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" CPU OPTIONS)
  if(NOT arg_CPU)
    set(arg_CPU x86-64-v2)
  endif()
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels)
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM LAST_ONLY name)
    set(stem ${directory}/${name})
    add_custom_command(
      OUTPUT ${stem}.o ${stem}.h
      COMMAND weft::command compile ${source} --emit obj --cpu ${arg_CPU} -o ${stem}.o --depfile ${stem}.d ${arg_OPTIONS}
      DEPENDS ${source} weft::command
      DEPFILE ${stem}.d
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.o ${stem}.h)
  endforeach()
  target_include_directories(${target} PRIVATE ${directory})
  find_library(WEFT_SLEEF_LIBRARY sleef REQUIRED)
  target_link_libraries(${target} PRIVATE ${WEFT_SLEEF_LIBRARY} m)
endfunction()
