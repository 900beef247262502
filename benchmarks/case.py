"""A workload at one size, kept in a directory: its kernel, inputs and command line, and its measurements."""

import json
import shlex
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Array, Arrays, Fabric, Indexed, View, Workload


@dataclass(frozen=True)
class Measurement:
    run_ms: float
    """The median of warm launches."""
    compile_ms: float
    """From source text to callable code, with a cold cache."""
    peak_mb: float
    """Resident memory of the whole process."""
    wrong: str = ""
    """How the results differ from the reference, if they do."""


@dataclass(frozen=True)
class Case:
    """The directory is `SIZE/NAME`. In it, `./run WEFT [OPTION...]` launches the kernel, for profilers."""

    directory: Path

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def size(self) -> str:
        return self.directory.parent.name

    @property
    def is_saved(self) -> bool:
        return (self.directory / "case.json").exists()

    @property
    def facts(self) -> dict[str, Any]:
        return dict(json.loads((self.directory / "case.json").read_text()))

    def save(self, workload: Workload, expected: Arrays) -> None:
        """Replaces what was here, with its measurements."""
        shutil.rmtree(self.directory, ignore_errors=True)
        (self.directory / "expected").mkdir(parents=True)
        (self.directory / "kernel.py").write_text(workload.file_text)
        for name, array in expected.items():
            if name not in {f"{seeded}.grad" for seeded in workload.adjoints}:  # What becomes of a seed is no result.
                np.save(self.directory / "expected" / f"{name}.npy", array)
        values = {name: self.format_argument(name, value) for name, value in workload.arguments.items()}
        facts = {name: getattr(workload, name) for name in ("grid", "tolerance", "outliers", "unordered")}
        facts |= {"values": values, "backward": bool(workload.adjoints)}
        facts["has_views"] = any(isinstance(value, View) for value in workload.arguments.values())
        facts["is_plain_launch"] = not (workload.adjoints or workload.deterministic or workload.block_dim)
        if not facts["has_views"]:
            words = shlex.join(self.command_words(workload, values))
            (self.directory / "run").write_text(f'#!/bin/sh\nweft=$1\nshift\nexec "$weft" {words} "$@"\n')
            (self.directory / "run").chmod(0o755)
        (self.directory / "case.json").write_text(json.dumps(facts))

    def format_argument(self, name: str, value: object) -> str:
        """Returns `value` in command-line syntax, and saves its arrays."""
        if isinstance(value, Indexed):
            data, rows = self.format_argument(name, value.data), self.format_argument(f"{name}.rows", value.rows)
            return f'indexed("{data}", "{rows}")'
        if isinstance(value, Fabric):
            files = [f'"{self.format_argument(f"{name}.{n}", bucket)}"' for n, bucket in enumerate(value.buckets)]
            return f"fabric({', '.join(files)})"
        if isinstance(value, View):
            return self.format_argument(name, value.data) + value.suffix
        if isinstance(value, np.ndarray):
            np.save(self.directory / f"{name}.npy", value)
            return f"{name}.npy"
        return str(value)

    def command_words(self, workload: Workload, values: dict[str, str]) -> list[str]:
        words = ["run", "kernel.py", "k", "--dim", ",".join(map(str, workload.grid))]
        words += [f"{name}={text}" for name, text in values.items()]
        for name, seed in workload.adjoints.items():
            words += ["--adj", f"{name}={self.format_argument(name + '.seed', seed)}"]
        if workload.deterministic:
            words.append("--deterministic")
        if workload.block_dim:
            words += ["--tiled", "--block-dim", str(workload.block_dim)]
        return words

    def difference(self, results: Arrays) -> str:
        """Returns how `results` differ from the reference, or an empty string if they agree."""
        facts = self.facts
        for path in sorted((self.directory / "expected").iterdir()):
            got, expected = results[path.stem], np.load(path)
            if path.stem in facts["unordered"]:
                got, expected = np.sort(got), np.sort(expected)
            if (share := get_mismatch_fraction(got, expected, facts["tolerance"])) > facts["outliers"]:
                return f"{share:.3%} of {path.stem}"
        return ""

    def record(self, implementation: str, measurement: Measurement | None) -> None:
        path = self.directory / f"{implementation}.json"
        if measurement:
            path.write_text(json.dumps(asdict(measurement)))
        else:
            path.unlink(missing_ok=True)

    def measured(self, implementation: str) -> Measurement | None:
        path = self.directory / f"{implementation}.json"
        return Measurement(**json.loads(path.read_text())) if path.exists() else None

    def is_wrong(self, implementation: str) -> bool:
        measurement = self.measured(implementation)
        return bool(measurement and measurement.wrong)


def get_mismatch_fraction(got: Array, expected: Array, tolerance: float) -> float:
    if expected.dtype.names:
        return max(get_mismatch_fraction(got[name], expected[name], tolerance) for name in expected.dtype.names)
    if expected.dtype.kind != "f":
        return float(np.mean(got != expected))
    expected = expected.astype(np.promote_types(expected.dtype, np.float32), copy=False)
    size = np.abs(expected)
    return float(np.mean(~(np.abs(got - expected) <= tolerance * (size + np.mean(size)))))
