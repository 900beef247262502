"""Kernel types and their values as Python classes, and the builtins as Python callables."""
