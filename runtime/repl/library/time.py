import _native

perf_counter = monotonic = _native.read_steady_clock
time = _native.read_system_clock
sleep = _native.sleep


def perf_counter_ns() -> int:
    return int(perf_counter() * 1e9)
