"""`warp._src.module_registry`."""


def register_module_source(public_name: str, source_name: str) -> None:
    """Does nothing: Weft's kernel cache does not depend on the names of modules."""
