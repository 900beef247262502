"""One module for each family of workloads. Each has `WORKLOADS`, a dict from names to builders.

A backward pass is named after its forward one, with `_backward`.
"""

HEADLINE = ("numbers", "layouts", "irregular", "physics", "robots", "algorithms", "media", "held_out")
"""The families that represent users' kernels and have reference implementations. Each other one measures a feature."""
