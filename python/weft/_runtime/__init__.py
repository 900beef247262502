"""Devices, streams, graphs and the per-thread recording state."""
