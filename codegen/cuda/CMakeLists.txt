weft_add_stage(weft_codegen_cuda weft_codegen_native weft_routines)

file(GLOB prelude CONFIGURE_DEPENDS prelude/*.cuh)
weft_embed_files(weft_codegen_cuda prelude_files.inc ${prelude})
