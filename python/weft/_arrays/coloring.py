"""Graph coloring, which runs on the host."""

import enum
import operator
import warnings
from typing import Any

import numpy as np

from weft import _core
from weft._arrays.array import array
from weft._errors import ArgumentError
from weft._runtime.devices import DeviceLike
from weft._values.types import int32


class GraphColoringAlgorithm(enum.IntEnum):
    """The order in which nodes are colored: by maximum cardinality search, or by decreasing degree."""

    MCS = 0
    GREEDY = 1


def graph_coloring_assign(
    edges: array[Any], node_colors: array[Any], algorithm: GraphColoringAlgorithm = GraphColoringAlgorithm.MCS
) -> int:
    """Writes `node_colors` so that no edge joins two nodes of one color, and returns the number of colors."""
    return _core.color_graph(edges._memory, node_colors._memory, int(GraphColoringAlgorithm(algorithm)))


def graph_coloring_balance(
    edges: array[Any],
    node_colors: array[Any],
    color_count: int,
    target_max_min_ratio: float,
    *,
    max_iterations: int | None = None,
) -> float:
    """Recolors nodes to even out the color groups, and returns the size of the largest over that of the smallest."""
    max_moves = None if max_iterations is None else operator.index(max_iterations)
    ratio, has_reached_limit = _core.balance_colors(
        edges._memory, node_colors._memory, operator.index(color_count), float(target_max_min_ratio), max_moves
    )
    if has_reached_limit:
        warnings.warn(f"color balancing reached its iteration limit at a ratio of {ratio:g}", stacklevel=2)
    return ratio


def graph_coloring_get_groups(
    node_colors: array[Any], color_count: int, return_wp_array: bool = True, device: DeviceLike = "cpu"
) -> tuple[Any, ...]:
    """Returns the nodes of each color, in ascending order."""
    if color_count == 0:
        return ()
    colors = node_colors.numpy()
    if colors.dtype != np.int32 or colors.ndim != 1:
        raise ArgumentError(f"invalid node_colors {node_colors!r}; expected int32 with one axis")
    if color_count < 0 or ((colors < 0) | (colors >= color_count)).any():
        raise ArgumentError(f"node_colors has colors outside the range of color_count, {color_count}")
    nodes = np.argsort(colors, kind="stable").astype(np.int32)
    groups = np.split(nodes, np.cumsum(np.bincount(colors, minlength=color_count))[:-1])
    return tuple(array(group, int32, device=device) if return_wp_array else group for group in groups)
