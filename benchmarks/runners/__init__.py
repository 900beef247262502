"""The ways to run a workload: once for its results, which are checked, and then for time."""

import time
from collections.abc import Callable
from statistics import median

from benchmarks.workload import Arrays


class Runner:
    compile_ms = 0.0
    """From source text to callable code with a cold cache. Known after `results`."""

    def results(self) -> Arrays:
        """The arrays after the first launch."""
        raise NotImplementedError

    def launch_ms(self) -> float:
        raise NotImplementedError

    def rough_ms(self) -> float:
        """Enough to decide how often to launch. Known after `results`."""
        return self.launch_ms()

    def median_ms(self, repeat: int) -> float:
        return median(self.launch_ms() for _ in range(repeat))


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3
