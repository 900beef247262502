"""Runs a saved case in a program of Weft's: the CLI, a C++ host or the REPL."""

import ast
import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.case import Case
from benchmarks.runners import Runner
from benchmarks.workload import Arrays


class Program(Runner):
    first_ms = 0.0

    def rough_ms(self) -> float:
        return self.first_ms


class Command(Program):
    def __init__(self, case: Case, scratch: Path, weft: Path, options: Sequence[str]) -> None:
        self.case, self.scratch = case, scratch
        self.words = ["./run", str(weft), "--no-cache", *options]
        self.times = "backward_ms" if case.facts["backward"] else "forward_ms"

    def report(self, *more: str) -> dict[str, Any]:
        path = self.scratch / "report.json"
        words = [*self.words, "--report", str(path), *more]
        subprocess.run(words, cwd=self.case.directory, check=True, stdout=subprocess.DEVNULL)
        return dict(json.loads(path.read_text()))

    def results(self) -> Arrays:
        report = self.report("--out", str(self.scratch))
        self.compile_ms, self.first_ms = report["compile_ms"], report[self.times][0]
        return load_arrays(self.scratch)

    def median_ms(self, repeat: int) -> float:
        report = self.report("--repeat", str(repeat + 1))
        return float(median(report[self.times][1:]))


class Host(Program):
    """The C++ API, through the program in host.cpp."""

    def __init__(self, case: Case, scratch: Path, weft: Path) -> None:
        self.case, self.scratch, self.program = case, scratch, weft.with_name("host")

    def report(self, out: str, repeat: int) -> dict[str, float]:
        facts = self.case.facts
        words = [str(self.program), out, str(repeat), ",".join(map(str, facts["grid"])), *facts["values"].values()]
        return dict(json.loads(subprocess.check_output(words, cwd=self.case.directory)))

    def results(self) -> Arrays:
        report = self.report(str(self.scratch), 1)
        self.compile_ms, self.first_ms = report["compile_ms"], report["run_ms"]
        return load_arrays(self.scratch)

    def median_ms(self, repeat: int) -> float:
        return self.report("", repeat)["run_ms"]


class Repl(Program):
    """`weft repl`, reading a script. A launch's time is that of its whole statement."""

    def __init__(self, case: Case, scratch: Path, weft: Path) -> None:
        self.directory, self.scratch, self.weft, self.arrays = case.directory, scratch, weft, list[str]()
        module = ast.parse((case.directory / "kernel.py").read_text())
        kernel = next(node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "k")
        self.setup = ""
        for parameter, text in zip(kernel.args.args, case.facts["values"].values(), strict=True):
            if isinstance(parameter.annotation, ast.Subscript):
                self.arrays.append(parameter.arg)
                text = f'wp.array(np.load("{text}"), dtype={ast.unparse(parameter.annotation.slice)})'
            self.setup += f"{parameter.arg} = {text}\n"
        self.launch = f":time wp.launch(k, dim={case.facts['grid']}, inputs=[{', '.join(case.facts['values'])}])\n"

    def times(self, script: str) -> list[float]:
        words = [str(self.weft), "repl", "kernel.py"]
        shown = subprocess.check_output(words, cwd=self.directory, input=self.setup + script, text=True)
        return [float(time) for time in re.findall(r"([\d.]+) ms in all", shown)]

    def results(self) -> Arrays:
        saves = "".join(f"np.save({json.dumps(f'{self.scratch}/{name}.npy')}, {name})\n" for name in self.arrays)
        self.compile_ms, self.first_ms = self.times(self.launch + saves + self.launch)
        return load_arrays(self.scratch)

    def median_ms(self, repeat: int) -> float:
        return median(self.times(self.launch * (repeat + 1))[1:])


def load_arrays(directory: Path) -> Arrays:
    return {path.stem: np.load(path, mmap_mode="r") for path in directory.glob("*.npy")}
