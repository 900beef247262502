"""Prints what has been measured, as Markdown that also reads well in a terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks.case import Case
from benchmarks.measure import BASELINES


def get_measurement(case: Case, implementation: str, field: str = "run_ms") -> float | None:
    """`best` is the fastest baseline. A wrong result does not count, except for Warp, which may be the only one."""
    if implementation == "best":
        right = [baseline for baseline in BASELINES if baseline == "warp" or not case.is_wrong(baseline)]
        return min(filter(None, (get_measurement(case, baseline, field) for baseline in right)), default=None)
    measurement = case.measured(implementation)
    return getattr(measurement, field) if measurement else None


@dataclass(frozen=True)
class Column:
    title: str
    number: Callable[[Case], float | None]
    checked: str = ""
    """The implementation whose wrong results are marked here."""
    has_mean: bool = True

    def cell(self, case: Case) -> str:
        return format_number(self.number(case)) + ("!" if case.is_wrong(self.checked) else "")

    def mean(self, cases: Sequence[Case]) -> float | None:
        numbers = list(filter(None, map(self.number, cases)))
        return geometric_mean(numbers) if numbers and self.has_mean else None


def format_number(number: float | None) -> str:
    return "" if number is None else f"{number:.0f}" if number >= 99.5 else f"{number:#.3g}"


def make_time_column(implementation: str) -> Column:
    """Implementations enter different rows, so means of their times could not be compared."""
    return Column(implementation, lambda case: get_measurement(case, implementation), implementation, has_mean=False)


def make_field_column(title: str, implementation: str, field: str) -> Column:
    return Column(title, lambda case: get_measurement(case, implementation, field))


def make_ratio_column(title: str, above: str, below: str, field: str = "run_ms", checked: str = "") -> Column:
    def number(case: Case) -> float | None:
        top, bottom = get_measurement(case, above, field), get_measurement(case, below, field)
        return top / bottom if top and bottom else None

    return Column(title, number, checked)


OVER_WARP = make_ratio_column("x warp", "warp", "weft")
OVER_BEST = make_ratio_column("x best", "best", "weft")
SPEED = (
    *map(make_time_column, (*BASELINES, "ispc", "weft")),
    OVER_WARP,
    OVER_BEST,
    make_ratio_column("x ispc", "ispc", "weft"),
)
COSTS = (
    make_field_column("compile", "weft", "compile_ms"),
    make_ratio_column("x warp", "warp", "weft", "compile_ms"),
    make_ratio_column("checks", "weft", "unchecked", checked="unchecked"),
    make_ratio_column("threads", "one-thread", "weft", checked="one-thread"),
    *(make_ratio_column(interface, interface, "weft", checked=interface) for interface in ("c++", "repl", "python")),
    *(
        make_field_column(f"{implementation} MB", implementation, "peak_mb")
        for implementation in ("weft", "python", "warp")
    ),
)
LEGENDS = {
    SPEED: "Milliseconds a launch, and how many times faster Weft is:",
    COSTS: "Weft's compile time in ms and its gain on Warp's; time with checks over time without; one thread's time\n"
    "over all threads'; each interface's time over the CLI's; peak resident memory:",
}


def format_table(columns: Sequence[Column], cases: Sequence[Case]) -> str:
    columns = [column for column in columns if any(map(column.number, cases))]
    rows = [["workload", *(column.title for column in columns)]]
    rows += [[case.name, *(column.cell(case) for column in columns)] for case in cases]
    for label, passes in (("forward", [False]), ("backward", [True]), ("all", [False, True])):
        if chosen := [case for case in cases if case.facts["backward"] in passes]:
            rows.append([f"geometric mean, {label}", *(format_number(column.mean(chosen)) for column in columns)])
    first, *widths = (max(3, *map(len, cells)) for cells in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_tables(cases: Sequence[Case]) -> str:
    return "\n\n".join(f"{legend}\n\n{format_table(columns, cases)}" for columns, legend in LEGENDS.items())
