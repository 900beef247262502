# SLEEF ships a CMake package from version 3.6. Older ones, such as Debian 12's, have only the library.

find_package(sleef CONFIG QUIET)
if(NOT TARGET sleef::sleef)
  find_library(sleef_LIBRARY sleef)
  include(FindPackageHandleStandardArgs)
  find_package_handle_standard_args(sleef REQUIRED_VARS sleef_LIBRARY)
  if(sleef_FOUND)
    add_library(sleef::sleef UNKNOWN IMPORTED)
    set_target_properties(sleef::sleef PROPERTIES IMPORTED_LOCATION ${sleef_LIBRARY})
  endif()
endif()
