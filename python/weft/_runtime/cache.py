"""Initialization of the on-disk kernel cache."""

from __future__ import annotations

from weft import _core, config
from weft._runtime.recording import process


def init() -> None:
    """Applies the cache's settings in `wp.config`. The first compile does this by itself."""
    process.is_initialized = True
    if config.cache_kernels:
        _core.enable_cache(str(config.kernel_cache_dir or ""))
    else:
        _core.disable_cache()
