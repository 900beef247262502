from typing import Any


class count:
    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        self._next, self._step = start, step

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        value, self._next = self._next, self._next + self._step
        return value


def product(*iterables: Any, repeat: int = 1) -> Any:
    rows: Any = [()]
    for items in [list(each) for each in iterables] * repeat:
        rows = [(*row, item) for row in rows for item in items]
    return iter(rows)


def combinations(iterable: Any, length: int) -> Any:
    items = list(iterable)
    if length == 0:
        return iter([()])
    return iter(
        [(item, *rest) for index, item in enumerate(items) for rest in combinations(items[index + 1 :], length - 1)]
    )


def chain(*iterables: Any) -> Any:
    for iterable in iterables:
        yield from iterable


def pairwise(iterable: Any) -> Any:
    items = list(iterable)
    return iter(zip(items, items[1:]))


def accumulate(iterable: Any) -> Any:
    totals: list[Any] = []
    for item in iterable:
        totals.append(totals[-1] + item if totals else item)
    return iter(totals)


def islice(iterable: Any, stop: int) -> Any:
    for index, item in enumerate(each for each in iterable) if stop > 0 else ():
        yield item
        if index + 1 == stop:
            return
