from typing import Any

import _native


def warn(message: Any, category: Any = None, stacklevel: int = 1) -> None:
    _native.warn(str(message))
