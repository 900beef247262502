"""`warp._src.context`."""

import contextlib
import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from weft._compat import sparse_routines
from weft._compat.native_builtins import find_native_builtin
from weft._compat.src import get_public_name
from weft._kernels.modules import modules_by_name
from weft._runtime.devices import Device, DeviceLike, get_device
from weft._runtime.recording import pause_capture, run_or_capture, run_without_tape, thread
from weft._values import registry
from weft._values.builtin import Builtin

__getattr__ = get_public_name

builtin_functions: dict[str, Any] = {name: each for name, each in vars(registry).items() if isinstance(each, Builtin)}
# Warp's hidden builtins for `a[i]` and `a[i] = value`, which libraries overload for their structs.
builtin_functions |= {
    "extract": Builtin("extract", "", ["(a, i)", "(a, i, j)"]),
    "assign_copy": Builtin("assign_copy", "", ["(a, i, value)", "(a, i, j, value)"]),
} | builtin_functions
user_modules = modules_by_name


class _NativeLibrary:
    """`runtime.core`: the functions of Warp's native library that Python libraries call."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        routine = vars(sparse_routines).get(name.removeprefix("wp_").rpartition("_")[0])
        if name.startswith("wp_bsr_") and routine:
            return functools.partial(self._run_routine, routine)
        if name.startswith("wp_builtin_") and (builtin := find_native_builtin(name.removeprefix("wp_builtin_"))):
            return builtin
        raise AttributeError(f"Weft does not have Warp's native function {name}")

    @staticmethod
    def _run_routine(routine: Callable[..., None], *arguments: Any) -> bool:
        # Callers make the matrix's device the default.
        run_or_capture(functools.partial(run_without_tape, functools.partial(routine, get_device(), *arguments)))
        return True


class _CaptureTracker:
    """What libraries see of a capture: they name the arrays that a native routine will use when the graph runs."""

    def __init__(self) -> None:
        self.arrays: list[Any] = []

    def track_array(self, array: Any) -> None:
        self.arrays.append(array)


class _RuntimeVariables(dict[str, Any]):
    def __setitem__(self, name: str, value: Any) -> None:
        setattr(runtime, name, value)


class _Runtime:
    core = _NativeLibrary()
    get_device = staticmethod(get_device)

    @property
    def tape(self) -> Any:
        """The tape that is recording. Libraries assign `None` to pause it."""
        return thread.tape

    @tape.setter
    def tape(self, tape: Any) -> None:
        if thread.tape:
            thread.tape.__exit__(None, None, None)
        if tape:
            tape.__enter__()

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """Assigning through `vars(runtime)` has the same effect as assigning the attribute."""
        return _RuntimeVariables(tape=self.tape)

    @property
    def _apic_capture(self) -> _CaptureTracker | None:
        return thread.capture and vars(thread.capture).setdefault("_tracker", _CaptureTracker())  # type: ignore[no-any-return]

    @property
    def _apic_graph(self) -> Any:
        return thread.capture and SimpleNamespace(device=thread.capture.device, _apic_capture=self._apic_capture)


runtime = _Runtime()


def _get_apic_capture_for_device(device: DeviceLike) -> _CaptureTracker | None:
    return runtime._apic_capture


def capture_pause(device: DeviceLike = None, stream: object = None) -> contextlib.ExitStack:
    paused = contextlib.ExitStack()
    paused.enter_context(pause_capture())
    return paused


def capture_resume(graph: contextlib.ExitStack, device: DeviceLike = None, stream: object = None) -> None:
    graph.close()


def _resolve_launch_block_dim(device: Device, block_dim: int | None, **_: object) -> int:
    """Blocks have the same number of lanes on every device."""
    return 256 if block_dim is None or block_dim <= 0 else block_dim


def register_api_function(function: object, group: str | None = None, hidden: bool = False, **_: object) -> None:
    """Does nothing: Warp lists these functions only to document them."""
