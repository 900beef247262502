find_package(CLI11 2 REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft_command ${sources})
set_target_properties(weft_command PROPERTIES OUTPUT_NAME weft EXPORT_NAME command)
add_executable(weft::command ALIAS weft_command)
target_include_directories(weft_command PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_command PRIVATE weft CLI11::CLI11 fmt::fmt PkgConfig::libedit PNG::PNG)
weft_use_system_libstdcxx(weft_command)
# Parsing a command line takes no time either way, and optimising CLI11 takes most of a minute.
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
