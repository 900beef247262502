"""`warp._src.deterministic`."""

import contextlib

from weft._compat.src import get_public_name

__getattr__ = get_public_name


def det_buffer_allocation_scope(device: object, capturing: bool) -> contextlib.nullcontext[None]:
    """Weft allocates outside graphs, so memory needs no special scope to outlive a capture."""
    return contextlib.nullcontext()
