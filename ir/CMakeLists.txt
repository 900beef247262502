weft_add_stage(weft_ir fmt::fmt weft_llvm_support)
