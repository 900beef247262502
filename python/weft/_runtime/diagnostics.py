"""A description of the environment, for bug reports."""

import platform
import sys
from typing import Any

import numpy as np

from weft import _core, config
from weft._runtime.cuda_libraries import get_cuda_driver_version, get_cuda_toolkit_version
from weft._runtime.devices import get_devices


def _format_version(version: tuple[int, int] | None) -> str | None:
    return version and ".".join(map(str, version))


def print_diagnostics() -> dict[str, Any]:
    """Prints the versions and the devices, and returns them under the keys that Warp uses."""
    report = {
        "weft": _core.version(),
        "warp_python": config.version,
        "numpy": np.__version__,
        "python": sys.version,
        "platform": platform.platform(),
        "cuda_driver": _format_version(get_cuda_driver_version()),
        "nvrtc": _format_version(get_cuda_toolkit_version()),
        "devices": [{"alias": each.alias, "name": each.name, "arch": each.arch} for each in get_devices()],
    }
    print("\n".join(f"{key}: {value}" for key, value in report.items()))
    return report
