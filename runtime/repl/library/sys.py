from typing import Any

import _native


class _Stream:
    def __init__(self, is_error: bool) -> None:
        self._is_error = is_error

    def write(self, text: str) -> int:
        _native.write_stream(text, self._is_error)
        return len(text)

    def flush(self) -> None: ...


argv = [""]
path = _native.get_import_roots()
stdout, stderr = _Stream(False), _Stream(True)
maxsize = 2**63 - 1
platform = "linux"


def exit(code: Any = None) -> None:
    _native.require_effects_allowed()
    raise SystemExit(code)


def _set_arguments(words: Any) -> None:
    argv[:] = words


def _add_import_root(directory: str) -> None:
    path[:] = [directory] + [each for each in path if each != directory]


def _get_exit_status(exception: Any) -> Any:
    if exception.code is None or isinstance(exception.code, int):
        return exception.code or 0
    print(exception.code, file=stderr)
    return 1
