# No kernel of a file spills registers or uses local memory. Takes WEFT, PTXAS, KERNELS and SCRATCH, a directory.

file(STRINGS ${KERNELS} lines REGEX "^(@wp.kernel|def )")
string(REGEX MATCHALL "@wp.kernel;def [a-z_]+" found "${lines}")
list(FILTER found EXCLUDE REGEX "^@")
list(TRANSFORM found REPLACE "def " "")
if(NOT found)
  message(FATAL_ERROR "${KERNELS} has no kernels")
endif()

foreach(kernel ${found})
  execute_process(COMMAND ${WEFT} compile ${KERNELS} --kernel ${kernel} --emit ptx --arch sm_75,sm_90,sm_120
                          -o ${SCRATCH}/${kernel}.ptx COMMAND_ERROR_IS_FATAL ANY)
  foreach(architecture sm_75 sm_90 sm_120)
    execute_process(COMMAND ${PTXAS} -arch=${architecture} --warn-on-spills --warn-on-local-memory-usage
                            --warning-as-error ${SCRATCH}/${kernel}.${architecture}.ptx -o ${SCRATCH}/${kernel}.cubin
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endforeach()
