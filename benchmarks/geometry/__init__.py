"""The benchmark of spatial queries."""
