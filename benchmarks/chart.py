"""Draws each implementation's speed on each workload, relative to Warp's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import pyplot

from benchmarks.case import Case
from benchmarks.table import OVER_BEST, OVER_WARP, make_ratio_column

REFERENCES = (
    ("numba", "Numba", "o", "#E69F00"),
    ("taichi", "Taichi", "^", "#CC3377"),
    ("ispc", "ISPC", "x", "#222222"),
)


def draw_panel(axes: Any, title: str, cases: Sequence[Case]) -> None:
    speeds = {case: speed for case in cases if (speed := OVER_WARP.number(case))}
    cases = sorted(speeds, key=speeds.__getitem__, reverse=True)
    names = [case.name.removesuffix("_backward") for case in cases]
    axes.bar(names, [speeds[case] - 1 for case in cases], bottom=1, color="#8FC1E8", label="Weft", zorder=2)
    for implementation, label, marker, colour in REFERENCES:
        reference_speeds = map(make_ratio_column(label, "warp", implementation).number, cases)
        shown = [
            None if case.is_wrong(implementation) else speed
            for case, speed in zip(cases, reference_speeds, strict=True)
        ]
        axes.plot(names, shown, marker, color=colour, label=label, markersize=5, zorder=3)
    axes.axhline(1, color="#555555", linewidth=1, label="Warp")
    axes.set_title(
        f"{title}: {OVER_WARP.mean(cases):.1f}x Warp, {OVER_BEST.mean(cases):.1f}x the best baseline",
        loc="left",
        fontsize=10.5,
    )
    axes.set_yscale("log", base=2)
    axes.yaxis.set_major_formatter("{x:g}x")
    axes.set_xlim(-0.7, len(cases) - 0.3)
    axes.set_xticks(names, names, rotation=55, ha="right", rotation_mode="anchor", fontsize=8.5)
    axes.grid(axis="y", color="#E4E4E4")
    axes.spines[["top", "right"]].set_visible(False)


def draw(cases: Sequence[Case], path: Path) -> None:
    passes = {
        "Forward": [case for case in cases if not case.facts["backward"]],
        "Backward": [case for case in cases if case.facts["backward"]],
    }
    passes = {title: chosen for title, chosen in passes.items() if chosen}
    layout = {"sharey": True, "squeeze": False, "width_ratios": [len(chosen) for chosen in passes.values()]}
    figure, (panels,) = pyplot.subplots(1, len(passes), figsize=(11, 4.4), layout="constrained", **layout)
    for axes, (title, chosen) in zip(panels, passes.items(), strict=True):
        draw_panel(axes, title, chosen)
    panels[0].set_ylabel("speed relative to Warp")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(path, dpi=130)
