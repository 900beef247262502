from typing import Any

import _native

sep = "/"
getcwd = _native.get_working_directory


def makedirs(name: Any, exist_ok: bool = False) -> None:
    if not exist_ok and _native.get_path_kind(str(name)):
        raise FileExistsError(f"[Errno 17] File exists: '{name}'")
    _native.make_directories(str(name))
