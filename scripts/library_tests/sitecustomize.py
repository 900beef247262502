"""Prepares each Python process of a test run, including those that a test starts: no network, and Weft as `warp`."""

import os
import sys
from typing import Any

_NETWORK_EVENTS = {"socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"}


def _reject_network_access(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _NETWORK_EVENTS or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        raise PermissionError("network access is disabled in library tests")


sys.addaudithook(_reject_network_access)
sys.modules["git"] = None  # type: ignore[assignment]  # GitPython downloads in a subprocess, which the hook cannot see.
if os.environ["LIBRARY_TESTS_IMPLEMENTATION"] == "weft":
    import weft

    weft.install()
