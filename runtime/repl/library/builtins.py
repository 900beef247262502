"""Python's exceptions, and the builtins and methods that the front end lacks. `_list_sort` is `list.sort`."""

from typing import Any

import _native


class BaseException:
    args: Any = ()
    _message: Any = None

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __str__(self) -> Any:
        if self._message is not None:
            return self._message
        return str(self.args[0]) if len(self.args) == 1 else str(self.args) if self.args else ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join([repr(each) for each in self.args])})"


class SystemExit(BaseException):
    @property
    def code(self) -> Any:
        return self.args[0] if self.args else None


class KeyboardInterrupt(BaseException): ...


class Exception(BaseException): ...


class ArithmeticError(Exception): ...


class AssertionError(Exception): ...


class AttributeError(Exception): ...


class ImportError(Exception): ...


class LookupError(Exception): ...


class MemoryError(Exception): ...


class NameError(Exception): ...


class OSError(Exception): ...


class RuntimeError(Exception): ...


class StopIteration(Exception): ...


class TypeError(Exception): ...


class ValueError(Exception): ...


class Warning(Exception): ...


class OverflowError(ArithmeticError): ...


class ZeroDivisionError(ArithmeticError): ...


class ModuleNotFoundError(ImportError): ...


class IndexError(LookupError): ...


class FileExistsError(OSError): ...


class FileNotFoundError(OSError): ...


class NotImplementedError(RuntimeError): ...


class RecursionError(RuntimeError): ...


class DeprecationWarning(Warning): ...


class RuntimeWarning(Warning): ...


class UserWarning(Warning): ...


class ArgumentError(RuntimeError, TypeError, ValueError):
    """The runtime rejected an argument."""


class KeyError(LookupError):
    def __str__(self) -> Any:
        return repr(self.args[0]) if self._message is None and len(self.args) == 1 else super().__str__()


IOError = OSError
_MISSING: Any = []
_END: Any = []


def print(*values: Any, sep: Any = " ", end: Any = "\n", file: Any = None, flush: bool = False) -> None:
    text = (" " if sep is None else sep).join([str(value) for value in values]) + ("\n" if end is None else end)
    if file is None:
        _native.write_stream(text, False)
    else:
        file.write(text)


def help(topic: Any) -> None:
    print(_native.get_help(topic), end="")


def exit(code: Any = None) -> None:
    _native.require_effects_allowed()
    raise SystemExit(code)


quit = exit
chr = _native.encode_character
ord = _native.decode_character
id = _native.get_address


def callable(value: Any) -> bool:
    return _native.get_object_kind(value) in ("function", "class", "type", "struct type") or hasattr(value, "__call__")


def dir(value: Any) -> Any:
    return sorted(set(_native.list_attributes(value)))


def vars(value: Any) -> Any:
    return value.__dict__


def divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


def bin(number: int) -> str:
    return f"{number:#b}"


def hex(number: int) -> str:
    return f"{number:#x}"


def map(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return (function(item) for item in iterables[0])
    return (function(*row) for row in zip(*iterables))


def filter(function: Any, iterable: Any) -> Any:
    return (item for item in iterable if (function(item) if function else item))


class _Iterator:
    def __init__(self, items: Any) -> None:
        self._items, self._index = items, 0

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        if self._index >= len(self._items):
            raise StopIteration
        self._index += 1
        return self._items[self._index - 1]


def iter(iterable: Any) -> Any:
    if _native.get_object_kind(iterable) == "generator":
        return iterable
    if hasattr(iterable, "__iter__"):
        return iterable.__iter__()
    return _Iterator(iterable if isinstance(iterable, (list, range)) else list(iterable))


def next(iterator: Any, default: Any = _MISSING) -> Any:
    try:
        if _native.get_object_kind(iterator) != "generator":
            return iterator.__next__()
        for item in iterator:
            return item
    except StopIteration:
        pass
    if default is _MISSING:
        raise StopIteration
    return default


def _enumerate_lazily(iterable: Any, start: int = 0) -> Any:
    for item in iterable:
        yield start, item
        start += 1


def _zip_lazily(*iterables: Any, strict: bool = False) -> Any:
    """Only the first generator is lazy, since a generator cannot be suspended."""
    driver = [_native.get_object_kind(each) for each in iterables].index("generator")
    others = [
        iter(list(each) if _native.get_object_kind(each) == "generator" else each) for each in iterables[driver + 1 :]
    ]
    leading = [iter(each) for each in iterables[:driver]]
    row = [next(each, _END) for each in leading]
    if any([item is _END for item in row]):
        return
    for value in iterables[driver]:
        row += [value] + [next(each, _END) for each in others]
        if any([item is _END for item in row]):
            return
        yield tuple(row)
        row = [next(each, _END) for each in leading]
        if any([item is _END for item in row]):
            return


class _TextFile:
    def __init__(self, name: str, mode: str) -> None:
        self.name, self.mode = name, mode
        self._stream = None if mode == "r" else _native.open_output(name, mode == "a")
        self._unread = _native.read_text(name).replace("\r\n", "\n") if mode == "r" else ""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def __iter__(self) -> Any:
        return iter(self.readlines())

    def close(self) -> None:
        self._stream = None

    def flush(self) -> None: ...

    def read(self) -> Any:
        text, self._unread = self._unread, ""
        return text

    def readline(self) -> Any:
        line, ending, self._unread = self._unread.partition("\n")
        return line + ending

    def readlines(self) -> Any:
        return self.read().splitlines(True)

    def write(self, text: str) -> int:
        if self._stream is None:
            raise ValueError(f"the file '{self.name}' is not open for writing")
        _native.write_output(self.name, self._stream, text)
        return len(text)

    def writelines(self, lines: Any) -> None:
        self.write("".join(lines))


def open(file: Any, mode: str = "r", encoding: Any = None, newline: Any = None) -> Any:
    if mode.replace("t", "") not in ("r", "w", "a"):
        _native.fail_unsupported(f"the file mode '{mode}'")
    return _TextFile(str(file), mode.replace("t", ""))


def _list_sort(self: Any, key: Any = None, reverse: bool = False) -> None:
    self[:] = sorted(self, key=key, reverse=reverse)


def _list_reverse(self: Any) -> None:
    self[:] = self[::-1]


def _list_remove(self: Any, value: Any) -> None:
    del self[self.index(value)]


def _list_clear(self: Any) -> None:
    self[:] = []


def _list_copy(self: Any) -> Any:
    return type(self)(self)


def _list_count(self: Any, value: Any) -> int:
    return len([item for item in self if item == value])


_tuple_count = _list_count
_dict_copy = _set_copy = _list_copy


def _dict_pop(self: Any, key: Any, default: Any = _MISSING) -> Any:
    if key not in self and default is not _MISSING:
        return default
    value = self[key]
    del self[key]
    return value


def _dict_clear(self: Any) -> None:
    for key in reversed(self):
        del self[key]


def _set_update(self: Any, items: Any) -> None:
    for item in items:
        self.add(item)


def _set_discard(self: Any, item: Any) -> None:
    self -= {item}


def _set_remove(self: Any, item: Any) -> None:
    if item not in self:
        raise KeyError(item)
    self -= {item}


def _set_union(self: Any, other: Any) -> Any:
    return self | set(other)


def _set_intersection(self: Any, other: Any) -> Any:
    return self & set(other)


def _set_difference(self: Any, other: Any) -> Any:
    return self - set(other)


def _set_issubset(self: Any, other: Any) -> bool:
    return not self - set(other)


def _float_is_integer(self: float) -> bool:
    return self % 1.0 == 0.0


def _str_ljust(self: str, width: int, fill: str = " ") -> str:
    return self + fill * (width - len(self))


def _str_rjust(self: str, width: int, fill: str = " ") -> str:
    return fill * (width - len(self)) + self


def _str_center(self: str, width: int, fill: str = " ") -> str:
    margin = width - len(self)
    return (fill * (margin // 2 + (margin & width & 1)) + self).ljust(width, fill)


def _str_zfill(self: str, width: int) -> str:
    sign = self[:1] if self.startswith(("-", "+")) else ""
    return sign + self[len(sign) :].rjust(width - len(sign), "0")


def _str_partition(self: str, separator: str) -> Any:
    parts = self.split(separator, 1)
    return (parts[0], separator, parts[1]) if len(parts) == 2 else (self, "", "")


def _str_rpartition(self: str, separator: str) -> Any:
    parts = self.split(separator)
    return separator.join(parts[:-1]), separator if len(parts) > 1 else "", parts[-1]


def _str_rsplit(self: str, separator: str, count: int = -1) -> Any:
    return [part[::-1] for part in self[::-1].split(separator[::-1], count)][::-1]


def _str_find(self: str, part: str) -> int:
    return len(self.partition(part)[0]) if part in self else -1


def _str_count(self: str, part: str) -> int:
    return len(self.split(part)) - 1


def _str_splitlines(self: str, keepends: bool = False) -> Any:
    lines = (self if keepends else self.replace("\r\n", "\n")).split("\n")
    return [line + "\n" * keepends for line in lines[:-1]] + [lines[-1]] * (lines[-1] != "")


def _str_capitalize(self: str) -> str:
    return self[:1].upper() + self[1:].lower()


def _str_isdigit(self: str) -> bool:
    return self != "" and self.strip("0123456789") == ""


def _str_removeprefix(self: str, prefix: str) -> str:
    return self[len(prefix) :] if self.startswith(prefix) else self


def _str_removesuffix(self: str, suffix: str) -> str:
    return self[: len(self) - len(suffix)] if self.endswith(suffix) else self
