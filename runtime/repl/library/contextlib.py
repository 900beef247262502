from typing import Any


class nullcontext:
    def __init__(self, result: Any = None) -> None:
        self._result = result

    def __enter__(self) -> Any:
        return self._result

    def __exit__(self, *exception: Any) -> None: ...
