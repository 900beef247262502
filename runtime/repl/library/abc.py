from typing import Any


class ABC: ...


def abstractmethod(function: Any) -> Any:
    return function
