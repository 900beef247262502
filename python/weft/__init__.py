"""Weft runs programs written for NVIDIA Warp: `import weft as wp`, or `python -m weft program.py`."""

import builtins as _builtins
import importlib as _importlib
import typing as _typing

from weft._values.registry import *  # noqa: F403

# isort: split
from weft import _unsupported, config, types
from weft._arrays.array import array, clone, copy, make_ranked_class as _of_rank
from weft._arrays.factories import (
    empty,
    empty_like,
    from_numpy,
    from_ptr,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from weft._arrays.indexed import (
    fabricarray,
    fabricarrayarray,
    indexedarray,
    indexedfabricarray,
    indexedfabricarrayarray,
)
from weft._compat.importer import import_warp_module as _import_warp_module, install
from weft._errors import (
    ArgumentError,
    DataRaceWarning,
    DeviceError,
    Error,
    KernelFault,
    KernelWarning,
    NotSupportedError,
    WarpCodegenError,
    WarpDeterminismError,
)
from weft._interop.frameworks import (
    device_from_jax,
    device_from_torch,
    device_to_jax,
    device_to_torch,
    dtype_from_jax,
    dtype_from_torch,
    dtype_to_jax,
    dtype_to_torch,
    from_dlpack,
    from_jax,
    from_torch,
    stream_from_torch,
    stream_to_torch,
    to_dlpack,
    to_jax,
    to_torch,
)
from weft._interop.jax_calls import (
    JaxCallableGraphMode,
    JaxModulePreloadMode,
    clear_jax_callable_graph_cache,
    jax_callable,
    jax_kernel,
)
from weft._interop.torch_function import torch_function
from weft._kernels.forward_mode import Tangents, hvp, jvp
from weft._kernels.function import Function, constant, func, func_grad, func_native, func_replay, grad, static
from weft._kernels.kernel import Kernel, kernel, overload
from weft._kernels.launch import Launch, get_suggested_block_size, launch, launch_tiled
from weft._kernels.map import map
from weft._kernels.modules import (
    Module,
    clear_kernel_cache,
    clear_lto_cache,
    force_load,
    get_module,
    get_module_options,
    load_module,
    set_module_options,
)
from weft._kernels.struct import struct
from weft._kernels.tape import Tape
from weft._runtime.allocator import Allocator
from weft._runtime.cache import init
from weft._runtime.cuda_libraries import get_cuda_driver_version, get_cuda_toolkit_version
from weft._runtime.devices import (
    Device,
    DeviceLike,
    ScopedDevice,
    get_cuda_device,
    get_cuda_device_count,
    get_cuda_devices,
    get_device,
    get_devices,
    get_preferred_device,
    is_cpu_available,
    is_cuda_available,
    is_device_available,
    set_device,
)
from weft._runtime.diagnostics import print_diagnostics
from weft._runtime.graph import (
    CaptureMode,
    Graph,
    ScopedCapture,
    capture_begin,
    capture_end,
    capture_if,
    capture_launch,
    capture_while,
    is_conditional_graph_supported,
)
from weft._runtime.logging import (
    LOG_DEBUG,
    LOG_ERROR,
    LOG_INFO,
    LOG_WARNING,
    Logger,
    ScopedLogger,
    ScopedLogLevel,
    get_logger,
    set_logger,
)
from weft._runtime.memory import (
    MemoryKind,
    ScopedAllocator,
    ScopedMempool,
    ScopedMempoolAccess,
    ScopedPeerAccess,
    can_access,
    get_device_allocator,
    get_mempool_release_threshold,
    get_mempool_used_mem_current,
    get_mempool_used_mem_high,
    is_mempool_access_enabled,
    is_mempool_access_supported,
    is_mempool_enabled,
    is_mempool_supported,
    is_peer_access_enabled,
    is_peer_access_supported,
    reset_mempool_used_mem_high,
    set_cuda_allocator,
    set_device_allocator,
    set_mempool_access_enabled,
    set_mempool_enabled,
    set_mempool_release_threshold,
    set_peer_access_enabled,
)
from weft._runtime.memory_tracker import ScopedMemoryTracker, print_memory_report
from weft._runtime.profile import Profile
from weft._runtime.streams import (
    Event,
    ScopedStream,
    Stream,
    get_event_elapsed_time,
    get_stream,
    record_event,
    set_stream,
    synchronize,
    synchronize_device,
    synchronize_event,
    synchronize_stream,
    wait_event,
    wait_stream,
)
from weft._runtime.timer import (
    TIMING_ALL,
    TIMING_GRAPH,
    TIMING_KERNEL,
    TIMING_KERNEL_BUILTIN,
    TIMING_MEMCPY,
    TIMING_MEMSET,
    ScopedTimer,
    TimingResult,
    timing_begin,
    timing_end,
    timing_print,
)
from weft._spatial import (
    Bvh,
    BvhConstructor,
    BvhQuery,
    BvhQueryTiled,
    HashGrid,
    HashGridQuery,
    Mesh,
    MeshQuery,
    MeshQueryAABB,
    MeshQueryAABBTiled,
    MeshQueryPoint,
    MeshQueryRay,
    is_cubql_available,
)
from weft._texture import Texture, Texture1D, Texture2D, Texture3D, TextureAddressMode, TextureFilterMode
from weft._values.builtin import Builtin as _Builtin
from weft._values.composites import matrix as mat, transform_expand, vector as vec
from weft._values.types import Float, Int, Scalar, dtype_from_numpy, dtype_to_numpy, uint64 as handle
from weft._volume import Volume
from weft.config import DeterministicMode, version as __version__

WarpCodegenAttributeError = WarpCodegenIndexError = WarpCodegenKeyError = WarpCodegenError
WarpCodegenTypeError = WarpCodegenValueError = WarpCodegenError
ref = _Builtin("ref", "`wp.ref[T]` annotates a parameter that a function may assign to.", [])
# The names that are loaded from the installed Warp on first use, and their modules and names there.
_WARP_NAMES = {
    "JetSpace": ("_src.jet", "JetSpace"),
    "JetSpace2": ("_src.jet", "JetSpace2"),
    "MarchingCubes": ("geometry", "IsoSurfaceMarchingCubes"),
}

if _typing.TYPE_CHECKING:
    from weft import optim, utils

    array1d = array2d = array3d = array4d = array
    indexedarray1d = indexedarray2d = indexedarray3d = indexedarray4d = indexedarray
else:
    array1d, array2d, array3d, array4d = (_of_rank(array, rank) for rank in (1, 2, 3, 4))
    indexedarray1d, indexedarray2d, indexedarray3d, indexedarray4d = (_of_rank(indexedarray, n) for n in (1, 2, 3, 4))

    def __getattr__(name):
        if name in ("autograd", "fem", "geometry", "optim", "render", "sparse", "utils"):
            return _importlib.import_module(f"weft.{name}")
        if name == "_src":
            return _import_warp_module(name)
        if name in _WARP_NAMES:
            return getattr(_import_warp_module(_WARP_NAMES[name][0]), _WARP_NAMES[name][1])
        _unsupported.raise_missing_name(__name__, name, _unsupported.is_warp_name(name))

    # `from weft import *` leaves Python's own `int`, `len`, `range` and `print` alone.
    __all__ = [name for name in globals() if not name.startswith("_") and name not in vars(_builtins)]
