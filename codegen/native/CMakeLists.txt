weft_add_stage(weft_codegen_native weft_ir)
weft_embed_files(weft_codegen_native wp_header.inc ${CMAKE_CURRENT_SOURCE_DIR}/wp.cuh
  ${CMAKE_CURRENT_SOURCE_DIR}/wp_geometry.cuh)
