# weft_add_fuzzer(NAME library...) makes fuzz_NAME of NAME.cpp. Its first inputs are in corpus/NAME.
function(weft_add_fuzzer name)
  if(WEFT_BUILD_FUZZERS)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Without libFuzzer, the corpus runs as an ordinary test.
    add_executable(fuzz_${name} ${name}.cpp replay.cpp)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

weft_add_fuzzer(ir weft_ir)
weft_add_fuzzer(npy weft)
weft_add_fuzzer(source weft_frontend)
