"""`wp.launch`."""

from __future__ import annotations

import contextlib
import copy
import ctypes
import functools
import math
import warnings
import weakref
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from weft import _core, config
from weft._arrays.allocation import infer_shape, without_grad
from weft._arrays.arguments import as_array
from weft._arrays.array import ArrayBase, ShapeLike, array, wrap
from weft._arrays.factories import empty_like
from weft._errors import ArgumentError, WarpCodegenError
from weft._kernels.kernel import Kernel
from weft._kernels.struct import Struct, get_mutable_state
from weft._runtime.devices import Device, DeviceLike, get_device
from weft._runtime.logging import log_info
from weft._runtime.recording import process, run_or_capture, run_without_tape, thread
from weft._runtime.streams import ScopedStream, Stream
from weft._values.composites import Composite
from weft._values.types import Typed

# Of one multiprocessor, on the largest GPUs.
_MAX_RESIDENT_THREADS = 2048
_MUTABLE_TYPES = Struct, Composite


class _Adjoints:
    """Pairs arguments with the arrays that are to be their gradients."""

    def __init__(self) -> None:
        # A gradient has its array's strides. One that does not is copied in and out.
        self.before: list[Callable[[], object]] = []
        self.after: list[Callable[[], object]] = []
        # By the address of each array so far, that of its adjoint.
        self._adjoint_addresses: dict[int | None, int | None] = {}

    def pair(self, value: Any, adjoint: Any, expected: _core.Type | None) -> Any:
        if isinstance(value, Struct) and isinstance(adjoint, Struct):
            fields = {name: self.pair(vars(value)[name], vars(adjoint)[name], None) for name in value._fields}
            return type(value)(**fields)
        if adjoint is None or not (isinstance(adjoint, ArrayBase) or hasattr(adjoint, "__dlpack__")):
            return value
        given = as_array(value, expected)
        adjoint = as_array(adjoint, expected)
        handle, gradient = without_grad(given._memory), adjoint._memory
        if isinstance(given, array) and self._adjoint_addresses.setdefault(given.ptr, adjoint.ptr) != adjoint.ptr:
            # An input that is also an output, with an adjoint for each role, stands for two arrays.
            original, handle = handle, empty_like(given, requires_grad=False)._memory
            self.before.append(functools.partial(handle.copy_from, original))
        if handle.strides == gradient.strides or handle.shape != gradient.shape:
            return wrap(handle.with_grad(gradient), given.dtype)
        handle = handle.with_zero_grad()
        self.before.append(functools.partial(handle.grad().copy_from, gradient))
        if 0 not in gradient.strides:
            self.after.append(functools.partial(gradient.copy_from, handle.grad()))
        return wrap(handle, given.dtype)


class Launch:
    """A kernel with its grid and arguments, to launch again and again. `wp.launch(..., record_cmd=True)` makes one."""

    def __init__(
        self,
        kernel: Kernel,
        device: DeviceLike,
        max_blocks: int = 0,
        block_dim: int | None = None,
        adjoint: bool = False,
        _arguments: list[Any] | None = None,
    ) -> None:
        self.kernel, self.device, self.block_dim, self.adjoint = kernel, get_device(device), block_dim, adjoint
        self._tiled = False
        self._dim: ShapeLike = 0
        self._output_count = 0
        self._types = types = kernel._concrete_types
        self._arguments: list[Any] = [of and _Zero(of) for of in types] if _arguments is None else _arguments
        self._adjoints: list[Any] = [None] * len(types)
        self._bound: _core.Launch | None = None
        # By index, the state in which each struct, vector and matrix argument was bound.
        self._bound_states: dict[int, bytes] = {}

    def _bind(self, record_tape: bool = True) -> Callable[[], object]:
        """The work of one launch, as things now are."""
        try:
            return self._bind_arguments(self.kernel._launcher(self.device, self.block_dim, self._tiled), record_tape)
        except WarpCodegenError:
            self.kernel._invalidate()
            raise

    def _bind_arguments(self, launcher: _core.Launcher, record_tape: bool) -> Callable[[], object]:
        self._resolver = resolver = self.kernel._resolver
        if not self.adjoint:
            self._bound = launcher.bind(self._dim, self._arguments, ())
            self._bound_states = {
                index: get_mutable_state(each)
                for index, each in enumerate(self._arguments)
                if isinstance(each, _MUTABLE_TYPES)
            }
            return functools.partial(
                _keeping, resolver, [self._bound.run if record_tape else self._bound.run_unrecorded]
            )
        adjoints = _Adjoints()
        paired = [
            *map(adjoints.pair, self._arguments, self._adjoints, self._types),
            *self._arguments[len(self._types) :],
        ]
        bound = launcher.bind(self._dim, paired, ())
        return functools.partial(
            run_without_tape, lambda: _keeping(resolver, [*adjoints.before, bound.run_adjoint, *adjoints.after])
        )

    def launch(self, stream: Stream | None = None) -> None:
        is_observed = process.active_recorder_count or config.print_launches or config.verify_cuda
        if self._bound and not stream and not is_observed and not (self._bound_states and self._has_changed_argument()):
            self._bound.run()
        else:
            self._launch(stream, True)

    def _has_changed_argument(self) -> bool:
        """As in Warp, each launch passes the present contents of its struct and vector arguments."""
        return any(get_mutable_state(self._arguments[index]) != state for index, state in self._bound_states.items())

    def _launch(self, stream: Stream | None, record_tape: bool) -> None:
        if config.print_launches:
            log_info(f"kernel: {self.kernel.key} dim: {self._dim} arguments: {self._arguments} device: {self.device}")
        with ScopedStream(stream, sync_enter=False):
            # Binding makes the current stream wait for the producers of other libraries' arrays.
            work = self._bind(record_tape)
            bound, queued_on = self._bound, None if self.adjoint else self.device
            if thread.capture:
                # The graph retains this one, and later changes go to another.
                self._bound = None
            if thread.tape and record_tape:
                thread.tape._add_launch(self)
                has_adjoint = self.adjoint or not self._resolver or self._resolver.options.get("enable_backward", True)
                if not (has_adjoint or (thread.capture and bound and _is_recordable(bound))):
                    work, queued_on = self._allow_missing_adjoint(work, thread.tape), None
            run_or_capture(work, queued_on)
            if config.verify_cuda and not thread.capture:
                self.device._handle.synchronize()

    def _allow_missing_adjoint(self, work: Callable[[], object], tape: Any) -> Callable[[], object]:
        """As in Warp, a kernel with `enable_backward=False` writes constants, and the backward pass warns of it."""
        launcher = self.kernel._launcher(self.device, self.block_dim, self._tiled)
        dim, arguments = self._dim, [copy.copy(x) if isinstance(x, _MUTABLE_TYPES) else x for x in self._arguments]
        message = f"kernel '{self.kernel.key}' has enable_backward=False, so no gradient flows through it"
        get_tape = weakref.ref(tape)
        rejection = (
            f"kernel '{self.kernel.key}' has enable_backward=False and overwrites an array with gradients that the "
            "tape has used, so the gradient is unknown; write to another array, or remove the option"
        )

        def run_detached() -> None:
            launcher.launch(dim, [*map(_detach, arguments)], ())

        def run() -> None:
            # The tape rejects the launch only if it writes an array that has gradients.
            with contextlib.suppress(WarpCodegenError):
                work()
                return
            recording = get_tape()
            try:
                run_detached()
            except ArgumentError:
                # Libraries record on tapes that never run backward.
                run_without_tape(run_detached)
                if recording:
                    recording._add_rejection(rejection, arguments)
            else:
                if recording:
                    recording._add_adjoint(functools.partial(warnings.warn, message, RuntimeWarning), ())

        return run

    def set_dim(self, dim: ShapeLike) -> None:
        if self._bound:
            self._bound.set_grid(dim)
        self._dim = dim

    def set_param_at_index(self, index: int, value: Any, adjoint: bool = False) -> None:
        if self._bound and not adjoint and (self._types[index] or _has_same_type(value, self._arguments[index])):
            self._bound.set(index, value)
            self._bound_states.pop(index, None)
            if isinstance(value, _MUTABLE_TYPES):
                self._bound_states[index] = get_mutable_state(value)
        else:
            self._bound = None
        (self._adjoints if adjoint else self._arguments)[index] = value

    def set_param_by_name(self, name: str, value: Any, adjoint: bool = False) -> None:
        if name not in self.kernel._source.parameters:
            raise ArgumentError(f"kernel '{self.kernel.key}' has no parameter '{name}'")
        self.set_param_at_index(self.kernel._source.parameters.index(name), value, adjoint)

    def set_params(self, values: Sequence[Any]) -> None:
        for index, value in enumerate(values):
            self.set_param_at_index(index, value)

    def set_param_at_index_from_ctype(self, index: int, value: Any, adjoint: bool = False) -> None:
        self.set_param_at_index(index, value.value if isinstance(value, ctypes._SimpleCData) else value, adjoint)

    def set_param_by_name_from_ctype(self, name: str, value: Any) -> None:
        self.set_param_by_name(name, value.value if isinstance(value, ctypes._SimpleCData) else value)

    def set_params_from_ctypes(self, values: Sequence[Any]) -> None:
        for index, value in enumerate(values):
            self.set_param_at_index_from_ctype(index, value)

    @property
    def bounds(self) -> SimpleNamespace:
        shape = infer_shape(self._dim, 0)
        return SimpleNamespace(shape=shape, ndim=len(shape), size=math.prod(shape))

    @property
    def params(self) -> list[Any]:
        """The grid, then the arguments."""
        return [self.bounds, *self._arguments]


def _has_same_type(value: Any, previous: Any) -> bool:
    """Returns whether `value` selects the same instance of a generic kernel as `previous` did."""
    if type(value) is not type(previous):
        return False
    if isinstance(value, ArrayBase):
        return value.dtype is previous.dtype and value.ndim == previous.ndim
    return isinstance(value, Typed)


class _Zero:
    """An argument that has not been set."""

    def __init__(self, of: _core.Type) -> None:
        self._handle = _core.Value(of)


def _keeping(resolver: object, steps: Sequence[Callable[[], object]]) -> None:
    """A kernel that is run later may compile more of itself then, and needs its resolver for that."""
    for step in steps:
        step()


def _is_recordable(launch: _core.Launch) -> bool:
    """Returns whether a tape accepts `launch`, as it does any that writes no array with gradients."""
    try:
        launch.prepare_backward()
    except WarpCodegenError:
        return False
    return True


def _detach(argument: Any) -> Any:
    """Returns `argument` with views that have no gradients in place of its arrays."""
    if isinstance(argument, Struct):
        return type(argument)(**{name: _detach(vars(argument)[name]) for name in argument._fields})
    is_differentiable = isinstance(argument, array) and argument.requires_grad
    return wrap(without_grad(argument._memory), argument.dtype) if is_differentiable else argument


def _padded(adjoints: Sequence[Any] | None, arguments: Sequence[Any]) -> list[Any]:
    return [*(adjoints or ()), *[None] * len(arguments)][: len(arguments)]


def launch(
    kernel: Kernel,
    dim: ShapeLike,
    inputs: Sequence[Any] = (),
    outputs: Sequence[Any] = (),
    adj_inputs: Sequence[Any] = (),
    adj_outputs: Sequence[Any] = (),
    device: DeviceLike = None,
    stream: Stream | None = None,
    adjoint: bool = False,
    record_tape: bool = True,
    record_cmd: bool = False,
    max_blocks: int = 0,
    block_dim: int | None = None,
    _tiled: bool = False,
) -> Any:
    """Runs one thread for each point of the grid `dim`, with `inputs` and then `outputs` as the kernel's arguments.

    With `adjoint`, it runs the backward pass, on `adj_inputs` and `adj_outputs` or else the arrays' own gradients.
    With `record_cmd`, it runs nothing and gives a `Launch`.
    """
    if not isinstance(kernel, Kernel):
        raise ArgumentError(f"wp.launch takes a function decorated with @wp.kernel, not {kernel!r}")
    where: Device = stream.device if stream else (device is None and process.default_device) or get_device(device)
    is_observed = process.active_recorder_count or config.print_launches or config.verify_cuda
    if not (is_observed or stream or adjoint or record_cmd):
        try:
            kernel._launcher(where, block_dim, _tiled).launch(dim, inputs or (), outputs or ())
        except WarpCodegenError:
            # The program may correct the cause, such as an undefined name, and launch again.
            kernel._invalidate()
            raise
        return None
    inputs, outputs = inputs or (), outputs or ()
    command = Launch(kernel, where, max_blocks, block_dim, adjoint, [*inputs, *outputs])
    command._tiled, command._dim, command._output_count = _tiled, dim, len(outputs)
    if adj_inputs or adj_outputs:
        command._adjoints = _padded(adj_inputs, inputs) + _padded(adj_outputs, outputs)
    if record_cmd:
        command._bind()
        return command
    command._launch(stream, record_tape)
    return None


def launch_tiled(*arguments: Any, **keywords: Any) -> Any:
    """As `launch`, but the grid counts blocks, and gains a last axis of `block_dim` lanes."""
    if "block_dim" not in keywords:
        raise ArgumentError("wp.launch_tiled needs a block_dim")
    keywords["_tiled"] = True
    return launch(*arguments, **keywords)


def get_suggested_block_size(kernel: Kernel, device: DeviceLike = None) -> tuple[int, int]:
    """Returns a `block_dim`, and enough blocks to fill the device with a kernel that registers do not limit."""
    where, block_dim = get_device(device), kernel.module.options["block_dim"]
    return (1, 1) if where.is_cpu else (block_dim, where.sm_count * max(_MAX_RESIDENT_THREADS // block_dim, 1))
