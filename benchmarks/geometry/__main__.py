"""Times spatial queries under Weft, Warp and Embree, after comparing their results. Times are in milliseconds."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.geometry.measure import measure


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.geometry", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="the factor on the numbers of primitives and queries")
    scale = parser.parse_args().scale
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        weft, warp, embree = pool.map(measure, ("weft", "warp", "embree"), [scale] * 3)
    print("| Program | Weft | Warp | Embree | x Warp |\n| --- | ---: | ---: | ---: | ---: |")
    for name, (weft_ms, result) in weft.items():
        for other in (warp, embree):
            if result.ndim and name in other and np.isclose(result, other[name][1], 2e-3, 1e-5).mean() < 0.995:
                sys.exit(f"the results of {name} differ")
        embree_text = f"{embree[name][0]:.1f}" if name in embree else ""
        print(f"| {name} | {weft_ms:.1f} | {warp[name][0]:.1f} | {embree_text} | {warp[name][0] / weft_ms:.1f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
