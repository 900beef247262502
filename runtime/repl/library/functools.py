from typing import Any


def partial(function: Any, *leading: Any, **fixed: Any) -> Any:
    return lambda *arguments, **keywords: function(*leading, *arguments, **(fixed | keywords))


def reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    result, *items = *initial, *iterable
    for item in items:
        result = function(result, item)
    return result


def wraps(wrapped: Any) -> Any:
    def rename(wrapper: Any) -> Any:
        wrapper.__name__, wrapper.__doc__ = wrapped.__name__, wrapped.__doc__
        return wrapper

    return rename
