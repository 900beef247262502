"""Kernels, functions and structs: their definition, compilation and launch."""
