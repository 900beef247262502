# Whatever part of CUDA is missing, the command says which, exits with status 4, and still runs on the CPU.
# Takes WEFT, the command, and SCRATCH, a directory; with EMULATOR it also tries GPUs that cannot be used.

file(WRITE ${SCRATCH}/k.py "import warp as wp\n@wp.kernel\ndef k(x: wp.array[int]):\n    x[0] = 7\n")
set(run run ${SCRATCH}/k.py k "x=[0]" --dim 1 --no-cache)

function(expect setting status pattern)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LD_LIBRARY_PATH=${EMULATOR} ${setting} ${WEFT} ${ARGN}
                  RESULT_VARIABLE result OUTPUT_VARIABLE said ERROR_VARIABLE said)
  if(NOT result EQUAL status OR NOT said MATCHES "${pattern}")
    message(SEND_ERROR "With ${setting}, ${ARGN} gave status ${result} and said: ${said}")
  endif()
endfunction()

set(no_driver WEFT_CUDA_DRIVER=${SCRATCH}/absent.so)
set(no_nvrtc WEFT_NVRTC=${SCRATCH}/absent.so)
expect(${no_driver} 4 "the CUDA driver is not available .*absent.so.*set WEFT_CUDA_DRIVER" ${run} --device cuda)
expect(WEFT_CUDA_DRIVER=libm.so.6 4 "the CUDA driver has no cuInit" ${run} --device cuda)
expect(${no_nvrtc} 4 "NVRTC.* is not available .*set WEFT_NVRTC" compile ${SCRATCH}/k.py --emit ptx)
expect("${no_driver};${no_nvrtc}" 0 "__global__" compile ${SCRATCH}/k.py --emit cuda)
expect("${no_driver};${no_nvrtc}" 0 "7" ${run})

if(EMULATOR)
  expect(${no_nvrtc} 4 "NVRTC.* is not available" ${run} --device cuda)
  expect(${no_driver} 0 "target sm_90" compile ${SCRATCH}/k.py --emit ptx --arch sm_90)
  expect(${no_driver} 2 "does not know the architecture sm_999; it knows sm_75, " compile ${SCRATCH}/k.py --emit ptx --arch sm_999)
  expect(EMULATOR_DRIVER_VERSION=12020 4 "the driver is for CUDA 12.2, and Weft needs 12.4 or later" ${run} --device cuda)
  expect("EMULATOR_NVRTC_VERSION=12010;CUDA_HOME=${SCRATCH}" 4 "NVRTC 12.1 is too old" ${run} --device cuda)
  expect("EMULATOR_DRIVER_VERSION=12080;EMULATOR_NVRTC_VERSION=13000" 4
         "the driver is for CUDA 12.8, and NVRTC's code needs 13.0" ${run} --device cuda)
  expect(EMULATOR_GPUS= 4 "no CUDA-capable device" ${run} --device cuda)
  expect(EMULATOR_GPUS=70 4 "cuda:0 is sm_70, and Weft needs sm_75 or later" ${run} --device cuda)
  expect(EMULATOR_GPUS=90 4 "there is no cuda:1: the driver sees 1 GPU" ${run} --device cuda:1)
  # A GPU that is newer than NVRTC gets PTX.
  expect(EMULATOR_GPUS=990 0 "7" ${run} --device cuda)
endif()
