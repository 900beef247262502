import math
from typing import Any

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\b": "\\b", "\f": "\\f"}


def _escape(character: str) -> str:
    code = ord(character)
    if code > 0xFFFF:
        return f"\\u{0xD7C0 + (code >> 10):04x}\\u{0xDC00 + (code & 0x3FF):04x}"
    return _ESCAPES.get(character, character if 0x20 <= code < 0x80 else f"\\u{code:04x}")


def dumps(value: Any, indent: Any = None, sort_keys: bool = False) -> str:
    if isinstance(value, str):
        return '"' + "".join([_escape(character) for character in value]) + '"'
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, (int, float)):
        return str(value) if math.isfinite(value) else str(value).replace("inf", "Infinity").replace("nan", "NaN")
    if isinstance(value, dict):
        keys = sorted(value) if sort_keys else value
        brackets, items = "{}", [f"{dumps(str(key))}: {dumps(value[key], indent, sort_keys)}" for key in keys]
    elif isinstance(value, (list, tuple)):
        brackets, items = "[]", [dumps(item, indent, sort_keys) for item in value]
    else:
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    if indent is None or not items:
        return brackets[0] + ", ".join(items) + brackets[1]
    return (brackets[0] + "\n" + ",\n".join(items)).replace("\n", "\n" + " " * indent) + "\n" + brackets[1]


def dump(value: Any, file: Any, indent: Any = None, sort_keys: bool = False) -> None:
    file.write(dumps(value, indent, sort_keys))
