import os
from typing import Any


class Path:
    def __init__(self, *parts: Any) -> None:
        joined = os.path.join("", *parts)
        names = [name for name in joined.split("/") if name not in ("", ".")]
        self._path = "/" * joined.startswith("/") + "/".join(names) or "."
        self.name = names[-1] if names else ""
        self.stem, self.suffix = os.path.splitext(self.name)

    def __str__(self) -> str:
        return self._path

    def __repr__(self) -> str:
        return f"PosixPath({self._path!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Path) and other._path == self._path

    def __truediv__(self, other: Any) -> Any:
        return Path(self, other)

    @property
    def parent(self) -> Any:
        return Path(os.path.dirname(self._path))

    def with_suffix(self, suffix: str) -> Any:
        return self.parent / (self.stem + suffix)

    def resolve(self) -> Any:
        return Path(os.path.abspath(self._path))

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def is_file(self) -> bool:
        return os.path.isfile(self._path)

    def is_dir(self) -> bool:
        return os.path.isdir(self._path)

    def mkdir(self, parents: bool = False, exist_ok: bool = False) -> None:
        os.makedirs(self._path, exist_ok=exist_ok)

    def open(self, mode: str = "r", encoding: Any = None) -> Any:
        return open(self._path, mode)

    def read_text(self, encoding: Any = None) -> Any:
        return self.open().read()

    def write_text(self, text: str, encoding: Any = None) -> Any:
        return self.open("w").write(text)
