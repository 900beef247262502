from typing import Any


def asdict(instance: Any) -> Any:
    return vars(instance)


def replace(instance: Any, **changes: Any) -> Any:
    return type(instance)(**(vars(instance) | changes))
