import _native

collect = _native.collect_cycles
