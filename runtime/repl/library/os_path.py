from typing import Any

import _native


def join(path: Any, *parts: Any) -> Any:
    path = str(path)
    for part in [str(each) for each in parts]:
        path = part if part.startswith("/") or not path else path + ("" if path.endswith("/") else "/") + part
    return path


def dirname(path: Any) -> str:
    head, slash, _ = str(path).rpartition("/")
    return head or slash


def basename(path: Any) -> str:
    return str(path).rpartition("/")[2]


def splitext(path: Any) -> Any:
    if "." not in basename(path).lstrip("."):
        return str(path), ""
    stem, dot, extension = str(path).rpartition(".")
    return stem, dot + extension


def abspath(path: Any) -> str:
    parts: list[str] = []
    for part in join(_native.get_working_directory(), path).split("/"):
        parts = parts[:-1] if part == ".." else parts if part in ("", ".") else [*parts, part]
    return "/" + "/".join(parts)


def exists(path: Any) -> Any:
    return _native.get_path_kind(str(path)) != ""


def isfile(path: Any) -> Any:
    return _native.get_path_kind(str(path)) == "file"


def isdir(path: Any) -> Any:
    return _native.get_path_kind(str(path)) == "directory"
