weft_llvm_components(weft_llvm_x86 orcjit orcdebugging scalaropts x86codegen x86desc x86info)
weft_add_stage(weft_codegen_cpu weft_codegen_native weft_routines)
target_link_libraries(weft_codegen_cpu PRIVATE weft_llvm_x86 sleef::sleef ${CMAKE_DL_LIBS})
