"""Measures one implementation on one case. Each has a process of its own, so that threads and memory are its alone."""

import ctypes
import math
import resource
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Measurement
from benchmarks.runners import Runner
from benchmarks.runners.ispc import Ispc
from benchmarks.runners.programs import Command, Host, Repl
from benchmarks.runners.reference import NumbaReference
from benchmarks.runners.taichi import Taichi, find_taichi_kernel
from benchmarks.runners.warp_api import WarpApi, start_warp
from benchmarks.workload import Workload, find_families

BASELINES = ("warp", "numba", "taichi")
COMMANDS = {"weft": [], "unchecked": ["--unchecked"], "one-thread": ["--threads", "1"]}
PROGRAMS = (*COMMANDS, "c++", "repl")
IMPLEMENTATIONS = (*BASELINES, "ispc", *PROGRAMS, "python")
SIZES = ("small", "default", "large")
SMALL_THREADS = 1000
TIMED_MS = 200
MAX_LAUNCHES = 300


@dataclass(frozen=True)
class Settings:
    weft: Path
    device: str
    repeat: int
    options: list[str]
    ispc_references: str | None


def build_workload(case: Case) -> Workload:
    builder = next(family[case.name] for family in find_families().values() if case.name in family)
    if case.size == "small":
        trial = 0.01
        scale = trial * SMALL_THREADS / math.prod(builder(np.random.default_rng(0), trial).grid)
    else:
        scale = 10 if case.size == "large" else 1
    return builder(np.random.default_rng(0), scale)


def create_program_runner(implementation: str, case: Case, scratch: Path, settings: Settings) -> Runner | None:
    facts = case.facts
    if implementation in COMMANDS and not facts["has_views"]:
        options = ["--device", settings.device, *COMMANDS[implementation], *settings.options]
        return Command(case, scratch, settings.weft, options)
    if settings.device != "cpu" or not facts["is_plain_launch"]:
        return None
    if implementation in ("weft", "c++"):
        return Host(case, scratch, settings.weft)
    has_plain_arrays = not facts["has_views"] and not any("(" in text for text in facts["values"].values())
    has_plain_arrays &= "@wp.struct" not in (case.directory / "kernel.py").read_text()
    return Repl(case, scratch, settings.weft) if implementation == "repl" and has_plain_arrays else None


def create_reference_runner(implementation: str, case: Case, settings: Settings) -> Runner | None:
    if settings.device != "cpu":
        return None
    if implementation == "taichi" and (kernel := find_taichi_kernel(case.name)):
        return Taichi(build_workload(case), kernel)
    if (
        implementation == "ispc"
        and settings.ispc_references
        and hasattr(library := ctypes.CDLL(settings.ispc_references), case.name)
    ):
        return Ispc(build_workload(case), library, case.name)
    if implementation == "numba" and not case.facts["backward"] and (workload := build_workload(case)).reference:
        return NumbaReference(workload, workload.reference)
    return None


def start_runner(implementation: str, case: Case, scratch: Path, settings: Settings) -> tuple[Runner, str] | None:
    """Runs the implementation once, if it has an entry for this case, and returns how its results differ."""
    runner: Runner | None
    if implementation == "warp":
        workload = build_workload(case)
        runner = WarpApi(workload, scratch, start_warp(scratch / "cache"), settings.device)
        results = runner.results()
        case.save(workload, workload.expected or results)
        return runner, case.difference(results)
    if implementation == "python":
        sys.path.insert(0, str(settings.weft.parents[1] / "python"))
        runner = WarpApi(build_workload(case), scratch, start_warp(scratch / "cache", "weft"), settings.device)
    elif implementation in PROGRAMS:
        runner = create_program_runner(implementation, case, scratch, settings)
    else:
        runner = create_reference_runner(implementation, case, settings)
    return (runner, case.difference(runner.results())) if runner else None


def measure(implementation: str, case: Case, settings: Settings) -> None:
    """Warp goes first: measuring it saves the case, with the results that the others must match."""
    case.record(implementation, None)
    # A background compilation may still be writing to the kernel cache.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not (started := start_runner(implementation, case, Path(scratch), settings)):
            return
        runner, wrong = started
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak so far, which is the checker's.
        run_ms = runner.median_ms(max(settings.repeat, min(int(TIMED_MS / runner.rough_ms()), MAX_LAUNCHES)))
    if implementation in PROGRAMS:
        peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    else:
        peak_kb = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    case.record(implementation, Measurement(run_ms, runner.compile_ms, peak_kb / 1e3, wrong))
