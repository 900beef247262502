"""The launches of a tape as a Graphviz diagram."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from weft._arrays.array import ArrayBase
from weft._errors import ArgumentError
from weft._kernels.struct import Struct

# Longer sequences of launches are not searched for repetitions.
_MAX_PERIOD = 256


def _quote(text: object) -> str:
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _find_arrays(name: str, value: Any) -> Iterator[tuple[str, ArrayBase[Any]]]:
    if isinstance(value, Struct):
        for field in value._fields:
            yield from _find_arrays(f"{name}.{field}", vars(value)[field])
    elif isinstance(value, ArrayBase) and value._handle is not None:
        yield name, value


def _find_representatives(keys: Sequence[object]) -> list[int]:
    """Maps each index in a sequence of `keys` that repeats consecutively to the index in its first occurrence."""
    representatives: list[int] = []
    while (start := len(representatives)) < len(keys):
        # The shortest period of those whose repetitions reach furthest.
        best_period, best_length = 1, 1
        for period in range(1, min(_MAX_PERIOD, (len(keys) - start) // 2) + 1):
            length = period
            while keys[start + length : start + length + period] == keys[start : start + period]:
                length += period
            if length > max(period, best_length):
                best_period, best_length = period, length
        representatives += (start + offset % best_period for offset in range(best_length))
    return representatives


class TapeGraph:
    """A node for each launch and each array, with edges from inputs and to outputs. Scopes are clusters."""

    def __init__(self, launches: Sequence[Any], merges_repetitions: bool) -> None:
        """`launches` is `Tape.launches`."""
        self._launches = launches
        keys = [id(each) if callable(each) else id(each[0]) for each in launches]
        self._representatives = _find_representatives(keys) if merges_repetitions else [*range(len(keys))]
        # The node of each array by id, the arrays and parameter names of each node, and the array node of each edge.
        self._nodes: dict[int, int] = {}
        self._arrays: dict[int, list[ArrayBase[Any]]] = collections.defaultdict(list)
        self._names: dict[int, list[str]] = collections.defaultdict(list)
        self._edges: dict[str, int] = {}
        self._written: set[int] = set()
        nodes_by_parameter: dict[tuple[int, str], int] = {}
        for entry, launch in zip(launches, self._representatives, strict=True):
            if callable(entry):
                continue
            kernel, _, _, inputs, outputs = entry[:5]
            for position, argument in enumerate(zip(kernel._source.parameters, [*inputs, *outputs], strict=True)):
                for name, array in _find_arrays(*argument):
                    # A repetition's new arrays share the nodes of the first occurrence.
                    node = self._nodes.setdefault(id(array), nodes_by_parameter.get((launch, name), len(self._nodes)))
                    nodes_by_parameter.setdefault((launch, name), node)
                    self._add_edge(launch, node, name, array, is_output=position >= len(inputs))

    def _add_edge(self, launch: int, node: int, name: str, array: ArrayBase[Any], is_output: bool) -> None:
        self._arrays[node].append(array)
        self._names[node].append(name)
        ends = f"launch{launch} -> array{node}" if is_output else f"array{node} -> launch{launch}"
        self._edges[f"{ends} [label={_quote(name)}];"] = node
        if is_output:
            self._written.add(node)

    def _format_launches(self, scopes: Sequence[tuple[int, str | None, Any]]) -> Iterator[str]:
        counts, pending, depth = collections.Counter(self._representatives), collections.deque(scopes), 0
        for index, entry in enumerate(self._launches):
            while pending and pending[0][0] <= index:
                name = pending.popleft()[1]
                depth += -1 if name is None else 1
                yield "}" if name is None else f"subgraph cluster{len(pending)} {{ label={_quote(name)};"
            if counts[index] and not callable(entry):
                label = f"{entry[0].key}\ndim={entry[1]}" + (f"\n{counts[index]} launches" if counts[index] > 1 else "")
                yield f"launch{index} [shape=box, label={_quote(label)}];"
        yield from ["}"] * depth

    def format(
        self,
        scopes: Sequence[tuple[int, str | None, Any]],
        labels: Mapping[int, str],
        tracked: Sequence[ArrayBase[Any]],
        hides_inputs: bool,
        prefers_longest_name: bool,
        direction: str,
    ) -> str:
        """`labels` is keyed by the ids of arrays. With `hides_inputs`, only outputs and `tracked` arrays are shown."""
        if direction not in ("LR", "RL", "TB", "BT"):
            raise ArgumentError(f"invalid graph_direction {direction!r}; expected 'LR', 'RL', 'TB' or 'BT'")
        shown = self._written | {self._nodes.get(id(each)) for each in tracked} if hides_inputs else set(self._arrays)
        lines = [f"rankdir={direction};", *self._format_launches(scopes)]
        for node, arrays in self._arrays.items():
            if node in shown:
                name = max(self._names[node], key=len) if prefers_longest_name else self._names[node][0]
                name = next((labels[id(each)] for each in arrays if id(each) in labels), name)
                style = "filled" if arrays[0].requires_grad else "solid"
                label = f"{name}\n{arrays[0]!r}"
                lines.append(f"array{node} [style={style}, label={_quote(label)}];")
        lines += (edge for edge, node in self._edges.items() if node in shown)
        return "digraph tape {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"
