"""The builtin functions, types and constants, all from the compiler's registry. The build writes their stubs."""

from typing import TYPE_CHECKING, Any

from weft._values import composites  # noqa: F401  (registers the class factories)
from weft._values.builtin import Builtin
from weft._values.types import CONSTANTS, FUNCTIONS, NAMED_TYPES, get_python_class

_names: dict[str, Any] = {name: Builtin(name, doc, signatures) for name, doc, signatures in FUNCTIONS}
_names |= {name: get_python_class(named) for name, named in NAMED_TYPES} | dict(CONSTANTS)
globals().update(_names)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...

else:
    __all__ = list(_names)
