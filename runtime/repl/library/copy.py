from typing import Any

import _native


def _copy(value: Any, copy_item: Any) -> Any:
    kind = _native.get_object_kind(value)
    if isinstance(value, (list, tuple, set)):
        return type(value)([copy_item(item) for item in value])
    if isinstance(value, dict):
        return {key: copy_item(item) for key, item in value.items()}
    if kind in ("instance", "struct"):
        result = _native.create_instance(type(value)) if kind == "instance" else type(value)()
        for name in vars(value) if kind == "instance" else dir(value):
            setattr(result, name, copy_item(getattr(value, name)))
        return result
    if kind == "numeric":
        return type(value)(value)
    if _native.get_ndarray_kind(value) == "array":
        return value.copy()
    if hasattr(value, "requires_grad"):
        _native.fail_unsupported("copying a wp.array with the module 'copy'")
    return value


def copy(value: Any) -> Any:
    return _copy(value, lambda item: item)


def deepcopy(value: Any) -> Any:
    return _copy(value, deepcopy)
