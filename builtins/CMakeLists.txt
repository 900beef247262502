weft_add_stage(weft_builtins weft_ir)

file(GLOB_RECURSE library_modules CONFIGURE_DEPENDS *.py)
weft_embed_files(weft_builtins library_modules.inc ${library_modules})
