"""Times Weft beside the baselines on the same inputs, after checking every result.

Times are medians of warm launches, in milliseconds; `!` marks a wrong result. Each workload is kept in a directory with
its measurements, so `--run weft` times Weft alone and compares it with the baselines of an earlier run.
"""

import argparse
import importlib
import multiprocessing
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import latency, python_latency, workloads
from benchmarks.case import Case
from benchmarks.measure import BASELINES, IMPLEMENTATIONS, SIZES, Settings, measure
from benchmarks.runners.ispc import build_references
from benchmarks.table import format_tables
from benchmarks.workload import find_families

BUILD = Path(__file__).parents[1] / "build"
EVERYTHING = ("limits", *IMPLEMENTATIONS)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("-k", nargs="+", help="workloads whose FAMILY/NAME contains one of these; `/` for every family")
    parser.add_argument("--run", nargs="*", choices=EVERYTHING, default=EVERYTHING, help="what to measure anew")
    parser.add_argument(
        "--size", nargs="+", choices=SIZES, default=["default"], help="1,000 threads, default, or tenfold"
    )
    parser.add_argument("--directory", type=Path, default=BUILD / "cases", help="where workloads and measurements stay")
    parser.add_argument("--chart", type=Path, help="draw the default size to this picture")
    parser.add_argument("--weft", type=Path, default=BUILD / "bin/weft")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeat", type=int, default=11, help="the fewest launches; short ones are repeated more")
    parser.add_argument("--options", default="", help="more words for `weft run`, as in --options='--width 8'")
    parser.add_argument("--latency", action="store_true", help="time launches, compiles and start-up instead")
    parser.add_argument("--cycles", type=int, default=0, help="with --latency: watch memory over this many compiles")
    return parser.parse_args()


def measure_in_subprocess(implementation: str, case: Case, settings: Settings) -> bool:
    """Returns whether it succeeded. A baseline's wrong result is reported, and is no failure."""
    process = multiprocessing.get_context("fork").Process(target=measure, args=(implementation, case, settings))
    process.start()
    process.join()
    measurement = case.measured(implementation)
    wrong = measurement.wrong if measurement else ""
    if process.exitcode or wrong:
        print(f"{case.name}: {implementation}", f"is wrong in {wrong}" if wrong else "failed", file=sys.stderr)
    return not process.exitcode and (not wrong or implementation in BASELINES)


def select_workload_names(patterns: list[str] | None) -> list[str]:
    paths = [f"{family}/{name}" for family, builders in find_families().items() for name in builders]
    patterns = patterns or [f"{family}/" for family in workloads.HEADLINE]
    return [path.partition("/")[2] for path in paths if any(pattern in path for pattern in patterns)]


def measure_all(implementations: list[str], case: Case, settings: Settings) -> bool:
    succeeded = True
    if "warp" in implementations or (implementations and not case.is_saved):
        succeeded &= measure_in_subprocess("warp", case, settings)
    for implementation in implementations:
        if implementation != "warp" and case.is_saved:
            succeeded &= measure_in_subprocess(implementation, case, settings)
    return succeeded


def main(scratch: Path) -> int:
    options = parse_options()
    weft = options.weft.resolve()
    if options.latency:
        latency.compare(weft, scratch, options.cycles)
        python_latency.compare(weft.parents[1] / "python", scratch)
        return 0
    if not (names := select_workload_names(options.k)):
        sys.exit(f"no workload matches {' or '.join(options.k)}")
    if "limits" in options.run:
        subprocess.run([weft.with_name("limits")], check=True)

    ispc_references = build_references(scratch) if "ispc" in options.run else None
    settings = Settings(weft, options.device, options.repeat, shlex.split(options.options), ispc_references)
    implementations = [implementation for implementation in IMPLEMENTATIONS if implementation in options.run]
    succeeded = True
    for size in options.size:
        cases = [Case(options.directory.resolve() / options.device / size / name) for name in names]
        succeeded &= all([measure_all(implementations, case, settings) for case in cases])
        cases = [case for case in cases if case.is_saved]
        print(f"\nSize: {size}. {format_tables(cases)}", flush=True)
        if options.chart and size == "default":
            importlib.import_module("benchmarks.chart").draw(cases, options.chart)  # Only it needs matplotlib.
    return 0 if succeeded else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)))
