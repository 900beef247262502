"""`warp._src.utils`."""

import dataclasses

from weft._compat.src import get_public_name

__getattr__ = get_public_name


@dataclasses.dataclass(eq=False)
class _DeprecatedArgumentDefault:
    """The default of a deprecated parameter, which is distinct from any argument."""

    value: object
