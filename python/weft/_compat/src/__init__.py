"""`warp._src`: the private names of Warp that its own libraries and others import.

Each module here also has every public name, which Warp defines in one private module or another.
"""

import importlib
from typing import Any

from weft._compat.importer import import_warp_module, is_warp_module


def get_public_name(name: str) -> Any:
    """The `__getattr__` of the modules of this package."""
    for module in map(importlib.import_module, ("weft.types", "weft", "weft.utils")):
        if not name.startswith("__") and name in vars(module):
            return vars(module)[name]
    raise AttributeError(f"Weft does not have Warp's private name '{name}'")


def __getattr__(name: str) -> Any:
    """Warp imports its submodules itself, so programs use them without an import."""
    if is_warp_module(f"_src.{name}"):
        return import_warp_module(f"_src.{name}")
    return get_public_name(name)
