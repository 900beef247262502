include(${CMAKE_CURRENT_LIST_DIR}/weftTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/WeftKernels.cmake)
