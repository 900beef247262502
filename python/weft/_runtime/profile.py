"""`wp.Profile`."""

from __future__ import annotations

from typing import Self

from weft import _core


class Profile:
    """Times the launches, compilations, copies and fills of every thread, until `stop` or the end of a `with` block."""

    def __init__(self) -> None:
        self._handle = _core.Profile()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._handle.stop()

    def events(self) -> list[_core.ProfileEvent]:
        """Each has a `kind`, `name`, `device`, `host_thread`, `start_ms` and `duration_ms`."""
        return self._handle.events()

    def table(self) -> str:
        """One row for each kernel and device, the most expensive first."""
        return self._handle.table()

    def chrome_trace(self) -> str:
        """JSON for Perfetto and chrome://tracing."""
        return self._handle.chrome_trace()
