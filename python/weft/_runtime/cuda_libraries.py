"""Locating NVRTC, and the versions of CUDA's libraries."""

import os
import sys
from collections.abc import Callable

from weft import _core
from weft._errors import DeviceError

# The value of `CU_STREAM_LEGACY`, by which DLPack and `__cuda_array_interface__` name the default stream.
LEGACY_STREAM = 1


def add_nvrtc_wheels() -> None:
    """Lets Weft find the NVRTC that pip installs for CUDA 13 or CUDA 12."""
    for entry in sys.path:
        for package in ("cu13", "cuda_nvrtc"):
            if os.path.isdir(directory := os.path.join(entry, "nvidia", package, "lib")):
                _core.add_nvrtc_directory(os.path.abspath(directory))


def _query_version(get_version: Callable[[], int]) -> tuple[int, int] | None:
    try:
        version = get_version()
    except DeviceError:
        return None
    return version // 1000, version % 1000 // 10


def get_cuda_driver_version() -> tuple[int, int] | None:
    """Returns the CUDA version that the driver supports, or `None` if there is no driver."""
    return _query_version(_core.get_cuda_driver_version)


def get_cuda_toolkit_version() -> tuple[int, int] | None:
    """Returns the version of the NVRTC that compiles kernels, or `None` if there is none."""
    return _query_version(_core.get_nvrtc_version)
