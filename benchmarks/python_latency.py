"""What small jobs cost from Python: one program, run on a cold cache with `import warp` and with `import weft`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

PROGRAM = """\
import json, time, timeit
start = time.perf_counter()
import PACKAGE as wp

def make(number):
    @wp.kernel(module="unique", enable_backward=False)
    def k(a: float, x: wp.array[float], y: wp.array[float]):
        i = wp.tid()
        y[i] = a * x[i] + y[i] + number
    return k

wp.set_device("cpu")
k, x, y, v = make(0.0), wp.ones(1), wp.zeros(1), wp.vec3(1.0)
t = wp.transform_identity()
wp.launch(k, 1, [2.0, x, y])
assert y.numpy()[0] == 2
times = {"first_result_ms": 1e3 * (time.perf_counter() - start)}

numbers = iter(range(1, 9))
new_kernel = lambda: wp.launch(make(float(next(numbers))), 1, [2.0, x, y])
times["new_kernel_ms"] = 1e3 * sorted(timeit.repeat(new_kernel, number=1, repeat=3))[1]
for name, work in {
    "launch_us": lambda: wp.launch(k, 1, [2.0, x, y]),
    "recorded_launch_us": wp.launch(k, 1, [2.0, x, y], record_cmd=True).launch,
    "zeros_us": lambda: wp.zeros(16),
    "numpy_us": y.numpy,
    "copy_us": lambda: wp.copy(y, x),
    "vec3_us": lambda: wp.vec3(1.0, 2.0, 3.0),
    "vec3_add_us": lambda: v + v,
    "cross_us": lambda: wp.cross(v, v),
    "transform_product_us": lambda: t * t,
}.items():
    times[name] = 1e3 * min(timeit.repeat(work, number=1000, repeat=5))
print(json.dumps(times))
"""

RUNS = 3


def measure(package: str, directory: Path, built: Path) -> dict[str, float]:
    program = directory / f"with_{package}.py"
    program.write_text(PROGRAM.replace("PACKAGE", package))
    runs = []
    for _ in range(RUNS):
        cache = tempfile.mkdtemp(dir=directory)
        environment = os.environ | {"WEFT_CACHE_DIR": cache, "WARP_CACHE_PATH": cache, "PYTHONPATH": str(built)}
        done = subprocess.run([sys.executable, program], env=environment, check=True, capture_output=True)
        runs.append(json.loads(done.stdout.splitlines()[-1]))
    return {name: median(run[name] for run in runs) for name in runs[0]}


def compare(built: Path, directory: Path) -> None:
    """`built` is the directory of the build tree that holds the package."""
    warp_times, weft_times = measure("warp", directory, built), measure("weft", directory, built)
    print(f"{'':24}{'warp':>10}{'weft':>10}{'x warp':>10}")
    for name, time in warp_times.items():
        print(f"{name:24}{time:10.3f}{weft_times[name]:10.3f}{time / weft_times[name]:10.1f}")
