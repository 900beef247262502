"""Runs a Numba reference implementation: a function of NumPy arrays, compiled by its first call."""

from collections.abc import Callable

import numpy as np

from benchmarks.runners import Runner, milliseconds
from benchmarks.workload import Arrays, Fabric, Indexed, View, Workload


def flatten_arguments(workload: Workload) -> dict[str, object]:
    plain: dict[str, object] = {}
    for name, value in workload.arguments.items():
        if isinstance(value, Indexed):
            plain |= {name: value.data, f"{name}.rows": value.rows}
        elif isinstance(value, Fabric):
            plain[name] = value.data
        elif isinstance(value, View):
            plain[name] = value.of(value.data)
        else:
            plain[name] = np.float32(value) if isinstance(value, float) else value
    return plain


class NumbaReference(Runner):
    def __init__(self, workload: Workload, function: Callable[..., None]) -> None:
        self.function, self.arguments = function, flatten_arguments(workload)
        self.viewed = {name: value.data for name, value in workload.arguments.items() if isinstance(value, View)}

    def launch_ms(self) -> float:
        return milliseconds(lambda: self.function(*self.arguments.values()))

    def results(self) -> Arrays:
        self.compile_ms = self.launch_ms()
        return {name: value for name, value in self.arguments.items() if isinstance(value, np.ndarray)} | self.viewed
