"""`wp.utils`: sorts, scans, reductions and graph coloring."""

from typing import Any

from weft import _unsupported
from weft._arrays.coloring import (
    GraphColoringAlgorithm,
    graph_coloring_assign,
    graph_coloring_balance,
    graph_coloring_get_groups,
)
from weft._arrays.primitives import (
    array_cast,
    array_inner,
    array_scan,
    array_scan_temp_storage_size,
    array_sum,
    radix_sort_pairs,
    runlength_encode,
    segmented_sort_pairs,
)
from weft._kernels.function import create_warp_function

__all__ = [
    "GraphColoringAlgorithm",
    "array_cast",
    "array_inner",
    "array_scan",
    "array_scan_temp_storage_size",
    "array_sum",
    "create_warp_function",
    "graph_coloring_assign",
    "graph_coloring_balance",
    "graph_coloring_get_groups",
    "radix_sort_pairs",
    "runlength_encode",
    "segmented_sort_pairs",
]


def __getattr__(name: str) -> Any:
    _unsupported.raise_missing_name(__name__, name, name == "AllocatorRmm")
