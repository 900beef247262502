"""Settings for the whole program."""

import enum
import sys
from types import ModuleType
from typing import Literal

from weft import _core
from weft._errors import NotSupportedError


class DeterministicMode(enum.IntEnum):
    """Weft has one deterministic mode, which either of the last two selects."""

    NOT_GUARANTEED = 0
    RUN_TO_RUN = 1
    GPU_TO_GPU = 2


class LaunchArrayAccessMode(enum.IntEnum):
    """In every mode, Weft rejects an array that is not on the device of the launch."""

    RELAXED = 0
    CHECKED = 1
    STRICT = 2


version: str = _core.version()
"""Weft's version, or after `weft.install()` the version of Warp that Weft implements."""

# A Python module takes these as its options when it defines its first kernel or function.
deterministic: DeterministicMode = DeterministicMode.NOT_GUARANTEED
enable_backward: bool = True
max_unroll: int = 16
unchecked: bool = False
"""Leaves out the checks of indices, integer division and assertions. Warp has no such setting."""

threads: int = 0
"""The most CPU workers that a launch uses; 0 means every core. Warp has no such setting."""

check_races: bool | Literal["warn"] = False
"""Detects data races in CPU launches. True raises `KernelFault`, and "warn" issues a `DataRaceWarning` for each pair of
source locations. Warp has no such setting."""

# These are read at `init()`, or else at the first compile.
cache_kernels: bool = True
kernel_cache_dir: str | None = None

verify_fp: bool = False
"""Makes a kernel fault when it writes an infinity or a NaN to an array."""

verify_cuda: bool = False
"""Synchronizes after each GPU launch, so that a fault is raised by the launch that caused it."""

track_memory: bool = False
"""Records the allocations of arrays, for `print_memory_report`."""

print_launches: bool = False
log_level: int = 20
legacy_scalar_return_types: bool = False
"""Makes builtins and vector components return Python numbers for every scalar type."""

# These describe what Weft always does.
enable_cpu_blocks: bool = True
enable_vector_component_overwrites: bool = True
enable_wide_array_access: bool = True

# Hints for Warp's compiler and diagnostics. They do not affect results, and Weft does not read them.
compile_time_trace: bool = False
cpu_compiler_flags: str | None = None
cuda_arch_suffix: str | None = None
cuda_output: str | None = None
default_grid_stride: bool = True
deterministic_debug: bool = False
deterministic_max_records: int = 0
enable_graph_capture_module_load_by_default: bool = True
enable_mathdx_fft: bool = True
enable_mathdx_gemm: bool = True
enable_mathdx_solver: bool = True
enable_mempools_at_init: bool = True
enable_tiles_in_stack_memory: bool | None = True
launch_array_access_mode: LaunchArrayAccessMode = LaunchArrayAccessMode.RELAXED
legacy_cpu_linker: bool = False
line_directives: bool = True
lineinfo: bool = False
llvm_cuda: bool = False
load_module_max_workers: int | None = 0
mode: str = "release"
optimization_level: int | None = None
ptx_target_arch: int | None = None
quiet: bool = False
use_precompiled_headers: bool = True
verbose: bool = False
verbose_warnings: bool = False
verify_autograd_array_access: bool = False

# Weft does not have this protocol, so enabling it is an error.
enable_array_function_overrides: bool = False


class _ConfigModule(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        if name == "enable_array_function_overrides" and value:
            raise NotSupportedError("Weft does not have Warp's wp.config.enable_array_function_overrides")
        super().__setattr__(name, value)


sys.modules[__name__].__class__ = _ConfigModule
