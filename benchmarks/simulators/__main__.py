"""Times each scene under Warp and under Weft, with empty kernel caches, and compares the positions after one step.

It needs the packages of tests/simulators/requirements.txt, and Weft on PYTHONPATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.simulators import scenes


class Measurement(NamedTuple):
    first_seconds: float
    median_seconds: float
    max_seconds: float
    positions: Any


def measure_in_subprocess(name: str, *python_options: str) -> Measurement:
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, *python_options, scenes.__file__, name, directory]
        process = subprocess.run(
            command, env=os.environ | {"WEFT_CACHE_DIR": directory}, capture_output=True, text=True, check=False
        )
        if process.returncode:
            sys.exit(f"{name} failed with exit status {process.returncode}:\n{process.stderr[-2000:]}")
        first_seconds, median_seconds, max_seconds = json.loads(Path(directory, "times.json").read_text())
        return Measurement(first_seconds, median_seconds, max_seconds, np.load(Path(directory, "positions.npy")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulators", description=__doc__)
    parser.add_argument("-k", default="", help="only the scenes whose name contains this")
    pattern = parser.parse_args().k
    print("| scene | Warp, ms | Weft, ms | x Warp | slowest over median | first: Warp, s | Weft, s |")
    print("| --- |" + " ---: |" * 6)
    for name in (name for name in scenes.SCENES if pattern in name):
        warp, weft = measure_in_subprocess(name), measure_in_subprocess(name, "-m", "weft")
        np.testing.assert_allclose(weft.positions, warp.positions, rtol=2e-3, atol=1e-3, err_msg=name)
        step_figures = warp.median_seconds * 1e3, weft.median_seconds * 1e3, warp.median_seconds / weft.median_seconds
        figures = *step_figures, weft.max_seconds / weft.median_seconds, warp.first_seconds, weft.first_seconds
        print(f"| {name} |", *(f"{figure:.{3 if figure < 1 else 1}f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
