"""Runs the tests that a Warp library ships, unmodified, on Weft, and prints the counts.

Each module runs in a process of its own. Results are kept in the output directory, so a second run continues the first.
"""

import argparse
import importlib.machinery
import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from results import FAILING_OUTCOMES, MODULE_ID, Result, append_result, read_results

_SCRIPT_DIRECTORY = Path(__file__).resolve().parent


def find_test_modules(package: str) -> list[str]:
    spec = importlib.machinery.PathFinder.find_spec(package)
    if not (spec and spec.origin):
        sys.exit(f"error: the package '{package}' is not installed")
    root = Path(spec.origin).parent
    files = {*root.rglob("test_*.py"), *root.rglob("*_test.py")}
    return sorted(".".join(file.relative_to(root.parent).with_suffix("").parts) for file in files)


def get_results_path(options: argparse.Namespace, implementation: str, module: str) -> Path:
    return Path(options.output_directory).resolve() / implementation / f"{module}.jsonl"


def run_tests(options: argparse.Namespace, implementation: str, module: str, only: list[str] | None) -> None:
    """Runs the tests in `only`, or else all that have no result, and starts a new worker after a crash or a timeout."""
    path = get_results_path(options, implementation, module)
    path.parent.mkdir(parents=True, exist_ok=True)
    search_path = [str(_SCRIPT_DIRECTORY), *map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    environment = os.environ | {
        "LIBRARY_TESTS_IMPLEMENTATION": implementation,
        "PYTHONPATH": os.pathsep.join(search_path),
    }
    exclude = [] if only else [key for key, result in read_results(path).items() if result.outcome != "running"]
    while True:
        with path.with_suffix(".log").open("a") as log:
            status = subprocess.run(
                [sys.executable, _SCRIPT_DIRECTORY / "worker.py", module, path, str(options.timeout)],
                input=json.dumps({"only": only, "exclude": exclude}).encode(),
                stdout=log,
                stderr=log,
                cwd=path.parent,
                env=environment,
                check=False,
            ).returncode
        if status == 0:
            return
        results = read_results(path)
        test_id = next((key for key, result in results.items() if result.outcome == "running"), MODULE_ID)
        outcome = "timeout" if -status in (signal.SIGPROF, signal.SIGALRM) else "crashed"
        append_result(path, Result(test_id, outcome, detail=f"exit status {status}; see {log.name}"))
        if test_id == MODULE_ID:
            return
        if only:
            only = only[only.index(test_id) + 1 :]
        else:
            exclude = list(results)


def run_module(options: argparse.Namespace, module: str) -> Counter[str]:
    def get_results(implementation: str) -> dict[str, Result]:
        return read_results(get_results_path(options, implementation, module))

    def get_failing_ids() -> list[str]:
        return [key for key, result in get_results("weft").items() if result.outcome in FAILING_OUTCOMES]

    def has_failed_under_warp(test_id: str) -> bool:
        return test_id in (results := get_results("warp")) and results[test_id].outcome in (
            "failed",
            "crashed",
            "download",
        )

    retried_ids = [key for key in get_failing_ids() if options.retry and not has_failed_under_warp(key)]
    if MODULE_ID not in get_results("weft") or MODULE_ID in retried_ids:
        run_tests(options, "weft", module, None)
    if retried_ids := [key for key in retried_ids if key != MODULE_ID]:
        run_tests(options, "weft", module, retried_ids)
    if options.warp and (unchecked_ids := [key for key in get_failing_ids() if key not in get_results("warp")]):
        run_tests(options, "warp", module, unchecked_ids)

    counts: Counter[str] = Counter()
    for test_id, result in get_results("weft").items():
        if result.outcome in FAILING_OUTCOMES and has_failed_under_warp(test_id):
            counts["fails under Warp too"] += 1
        elif result.outcome in FAILING_OUTCOMES:
            counts[result.outcome] += 1
            print(f"  {result.outcome}: {test_id}: {result.detail.strip().splitlines()[-1][:160]}")
        elif test_id != MODULE_ID:
            counts[result.outcome] += 1
    return counts


def format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", help="an installed package, such as mujoco_warp or newton")
    parser.add_argument("--output-directory", default="build/library-tests", help="default: %(default)s")
    parser.add_argument("--stride", type=int, default=1, help="take every STRIDE-th module in sorted order")
    parser.add_argument("--offset", type=int, default=0, help="the index of the first module to take")
    parser.add_argument("-k", dest="pattern", default="", help="of those, take the modules that match this expression")
    parser.add_argument("--timeout", type=float, default=120, help="CPU seconds for each test; default: %(default)s")
    parser.add_argument("--retry", action="store_true", help="run the failing tests again")
    parser.add_argument(
        "--warp", action="store_true", help="run the failing tests under Warp, and exclude its failures"
    )
    options = parser.parse_args()

    total: Counter[str] = Counter()
    for module in find_test_modules(options.package)[options.offset :: options.stride]:
        if re.search(options.pattern, module):
            counts = run_module(options, module)
            print(f"{module}: {format_counts(counts)}", flush=True)
            total += counts
    failure_count = sum(total[outcome] for outcome in FAILING_OUTCOMES)
    print(f"total: {format_counts(total)}; pass rate {total['passed'] / max(1, total['passed'] + failure_count):.1%}")
    sys.exit(failure_count > 0)


if __name__ == "__main__":
    main()
