"""`warp._src.logger`."""

from weft._compat.src import get_public_name
from weft._runtime.logging import log_debug, log_error, log_info, log_warning

__all__ = ["log_debug", "log_error", "log_info", "log_warning"]
__getattr__ = get_public_name
