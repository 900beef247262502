"""Times Weft beside its baselines. Run it with scripts/benchmark, or as `python -m benchmarks`."""
