"""Warp's names that Weft lacks, so that using one says so."""

import dis
import sys
from typing import NoReturn

from weft._errors import NotSupportedError

# Each is a name, or the start of some. Names that Weft defines take precedence.
_NAMES = """
    CaptureDependency CudaManagedAllocator GLTextureResource ModuleBuildOptions
    RegisteredGLBuffer ScopedCudaProfiler TextureResourceFlags
    build_experimental capture_debug capture_get_dependencies capture_load capture_save capture_set_dependencies
    compile_aot_module cuda_profiler device_from_paddle device_to_paddle dtype_from_paddle dtype_to_paddle
    event_from_ipc_handle experimental fixedarray from_ipc_handle from_paddle get_cpu_kernel_cache_key get_cuda_
    get_libmathdx_version load_aot_module map_cuda_device stream_from_paddle to_paddle unmap_cuda_device
"""


class MissingNameError(NotSupportedError, AttributeError):
    """An `AttributeError` too, so that `hasattr` can ask whether Weft has a name."""


def raise_missing_name(module: str, name: str, is_warp_name: bool) -> NoReturn:
    """To be called by a module's `__getattr__`."""
    if not is_warp_name or name.startswith("__"):
        raise AttributeError(f"module '{module}' has no attribute '{name}'")
    message = f"Weft does not have Warp's {module.replace('weft', 'wp', 1)}.{name} yet"
    # `from weft import name` would put its own message in place of an AttributeError's.
    caller = sys._getframe(2)
    if caller.f_code.co_code[caller.f_lasti] == dis.opmap["IMPORT_FROM"]:
        raise ImportError(message, name=module)
    raise MissingNameError(message)


def is_warp_name(name: str) -> bool:
    return name.startswith(tuple(_NAMES.split()))
