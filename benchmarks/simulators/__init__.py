"""Whole simulators, unmodified, under Warp and under Weft."""
