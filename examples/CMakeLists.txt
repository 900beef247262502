find_package(PNG REQUIRED)

add_executable(render render/render.cpp)
target_link_libraries(render PRIVATE weft::weft PNG::PNG)
add_test(NAME example_render COMMAND render ${CMAKE_CURRENT_SOURCE_DIR}/render/scene.py scene.png 24)

add_executable(c_host c_host/host.c)
target_link_libraries(c_host PRIVATE weft::weft)
add_test(NAME example_c_host COMMAND c_host)
set_tests_properties(example_c_host PROPERTIES PASS_REGULAR_EXPRESSION "^.2, 7, 0. .0, 5, 4. \n.* at particles.py:8: ")

add_executable(standalone standalone/main.c)
weft_add_kernels(standalone standalone/orbits.py)
add_test(NAME example_standalone COMMAND standalone)

add_executable(swing swing/swing.cpp)
target_link_libraries(swing PRIVATE weft::weft)
add_test(NAME example_swing COMMAND swing ${CMAKE_CURRENT_SOURCE_DIR}/swing/rope.py)

foreach(name path_tracer fluid)
  add_executable(${name} geometry/${name}.cpp)
  target_link_libraries(${name} PRIVATE weft::weft PNG::PNG)
endforeach()
add_test(NAME example_path_tracer COMMAND path_tracer ${CMAKE_CURRENT_SOURCE_DIR}/geometry knot.png 24)
add_test(NAME example_fluid COMMAND fluid ${CMAKE_CURRENT_SOURCE_DIR}/geometry fluid.png 24 5)

# tests/tools edits the kernel while this runs.
add_executable(reload reload/reload.cpp)
target_link_libraries(reload PRIVATE weft::weft)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(jacobi jacobi/jacobi.cpp)
  target_link_libraries(jacobi PRIVATE weft::weft MPI::MPI_CXX)
  add_test(NAME example_jacobi
           COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:jacobi> ${CMAKE_CURRENT_SOURCE_DIR}/jacobi/jacobi.py)
  # Open MPI otherwise rejects containers, where the user is root, and machines with one core. It also leaks.
  set_property(TEST example_jacobi PROPERTY ENVIRONMENT OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
               OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
               ASAN_OPTIONS=detect_leaks=0)
endif()
