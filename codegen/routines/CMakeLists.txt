weft_add_stage(weft_routines)
# These include the same headers, each for its own instruction set.
set_source_files_properties(avx2.cpp sse.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Each file comes after those that it includes.
set(device_files lanes tree traversal rays points overlaps refit entry_points)
list(TRANSFORM device_files REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/device/\\1.h")
weft_embed_files(weft_routines device_files.inc ${device_files})
