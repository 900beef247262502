"""`wp.Tape`."""

from __future__ import annotations

import functools
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from weft import _core
from weft._arrays.array import ArrayBase, ShapeLike
from weft._arrays.factories import ones_like
from weft._errors import ArgumentError, Error, NotSupportedError
from weft._kernels.kernel import Kernel
from weft._kernels.launch import Launch, launch
from weft._kernels.struct import Struct
from weft._kernels.tape_graph import TapeGraph
from weft._runtime.devices import DeviceLike, get_device
from weft._runtime.recording import process, run_or_capture, run_without_tape, thread


def get_differentiable_handle(given: object, role: str) -> _core.Array:
    if not (isinstance(given, ArrayBase) and given.requires_grad):
        raise ArgumentError(f"{role} must be an array with requires_grad=True")
    return given._memory


def _get_root(elements: Any) -> object:
    """Returns the array that owns the memory of `elements`, which may be a view or an indexed array."""
    elements = getattr(elements, "data", elements)
    return elements if elements._root is None else elements._root


def _call_weakly(adjoint: weakref.ref[Callable[[], object]]) -> None:
    if function := adjoint():
        function()


class _Launches(list[Any]):
    """`Tape.launches`. As in Warp, extending it by that of another tape appends the other tape's recording."""

    def __init__(self, tape: Tape) -> None:
        self.get_tape = weakref.ref(tape)

    def extend(self, entries: Iterable[Any]) -> None:
        tape, other = self.get_tape(), entries.get_tape() if isinstance(entries, _Launches) else None
        if tape and other:
            tape._add_tape(other)
        super().extend(entries)


class Tape:
    """Records the launches, copies and fills of `with tape:` blocks, to run their adjoints in reverse order.

    With a `memory_budget` in bytes, the tape keeps checkpoints and runs launches again to stay within it.
    """

    def __init__(self, memory_budget: int | None = None) -> None:
        self._handle = _core.Tape()
        if memory_budget is not None:
            if memory_budget < 1:
                raise ArgumentError(f"invalid memory_budget {memory_budget}; expected a positive number of bytes")
            self._handle.set_memory_budget(memory_budget)
        self.loss = None
        self._clear()

    def _clear(self) -> None:
        # As in Warp: a callable, or [kernel, dim, max_blocks, inputs, outputs, device, block_dim, metadata].
        self.launches: list[Any] = _Launches(self)
        self.scopes: list[tuple[int, str | None, Any]] = []
        self._open_scope_count = 0
        # The gradients of the recorded arrays and, after a backward pass, of the recorded structs.
        self.gradients: dict[Any, Any] = {}
        self._launch_count = 0
        self._is_empty = True
        # What the native tape refers to: the resolvers of its kernels, and its adjoint functions. Holding them here
        # lets the garbage collector see reference cycles.
        self._kept: set[object] = set()
        # By id, each recorded array with the handle that the native tape has for it, and each recorded struct.
        self._arrays: dict[int, tuple[ArrayBase[Any], _core.Array]] = {}
        self._root_ids: set[int] = set()
        self._structs: dict[int, Struct] = {}
        self._appended_tapes: list[Tape] = []

    def __enter__(self) -> Self:
        if thread.tape:
            raise Error("a tape is recording already, and tapes do not nest")
        _core.record_on(self._handle, replays_append=not self._is_empty)
        thread.tape, self._is_empty = self, False
        process.active_recorder_count += 1
        return self

    def __exit__(self, *_: object) -> None:
        _core.record_on(None)
        thread.tape = None
        process.active_recorder_count -= 1

    def _track(self, arguments: Iterable[Any]) -> None:
        for each in arguments:
            if recorded := self._arrays.get(id(each)):
                if recorded[1] is not each._handle:
                    self._follow_gradients()
            elif isinstance(each, ArrayBase):
                if (handle := each._handle) is not None:
                    self._arrays[id(each)] = each, handle
                    self._root_ids.add(id(_get_root(each)))
                    if handle.has_grad:
                        self.gradients[each] = each.grad
            elif isinstance(each, Struct):
                self._structs[id(each)] = each
                self._track(vars(each).values())

    def _follow_gradients(self) -> None:
        """Gives the native tape the gradients that were assigned to its arrays after it recorded them."""
        for other in self._appended_tapes:
            other._follow_gradients()
        changed = [
            (each, recorded)
            for each, recorded in self._arrays.values()
            if each._handle is not recorded and each.requires_grad
        ]
        if changed:
            pairs = [(recorded, each._memory) for each, recorded in changed]
            run_or_capture(lambda: self._handle.replace_gradients(pairs))
        for each, _ in changed:
            self._arrays[id(each)] = each, each._memory
            self.gradients[each] = each.grad

    def _append(self, entry: object) -> None:
        self.launches.append(entry)
        self._launch_count += 1
        self._is_empty = False

    def _add_launch(self, command: Launch) -> None:
        arguments = [*command._arguments]
        self._track(arguments)
        self._kept.add(command._resolver)
        split = len(arguments) - command._output_count
        inputs, outputs = arguments[:split], arguments[split:]
        self._append([command.kernel, command._dim, 0, inputs, outputs, command.device, command.block_dim, {}])

    def _add_copy(self, dest: ArrayBase[Any], src: ArrayBase[Any]) -> None:
        """Lists a copy in `launches` as Warp does: as a closure over its arrays, if both have gradients."""
        self._track((dest, src))
        if dest.requires_grad and src.requires_grad:
            self._append(lambda: (dest, src))

    def _has_used(self, elements: ArrayBase[Any]) -> bool:
        """Returns whether a recorded step uses `elements` or another view of the same array."""
        return id(_get_root(elements)) in self._root_ids

    def _add_tape(self, other: Tape) -> None:
        run_or_capture(lambda: self._handle.append(other._handle))
        self._track(each for each, _ in other._arrays.values())
        self._appended_tapes.append(other)
        self._launch_count += len(other.launches)
        self._is_empty = False

    def _add_adjoint(self, backward: Callable[[], object], arguments: Sequence[Any]) -> None:
        self._track(arguments)
        handles = [each._memory for each in _find_arrays(arguments)]
        adjoint = functools.partial(backward)
        self._kept.add(adjoint)
        run_or_capture(
            lambda: self._handle.record_adjoint(functools.partial(_call_weakly, weakref.ref(adjoint)), handles)
        )

    def _add_rejection(self, message: str, arguments: Sequence[Any]) -> None:
        """Accounts for a write to `arguments` that the tape did not record, by a step whose adjoint raises an error."""

        def reject() -> None:
            raise ArgumentError(message)

        self._add_adjoint(reject, [each for each in _find_arrays(arguments) if each.requires_grad])

    def record_func(self, backward: Callable[[], object], arrays: Iterable[ArrayBase[Any]]) -> None:
        """Adds a step whose adjoint is a Python function, which updates the gradients of `arrays`.

        As in Warp, the adjoints of earlier launches read what has been written to `arrays` off the tape.
        """
        arrays = [*arrays]
        handles = [get_differentiable_handle(each, "each of the arrays") for each in arrays]
        # Warp's own libraries add in-place operations, whose earlier readers are right only with the recorded values.
        if not getattr(backward, "__module__", "").startswith("warp._src."):
            run_or_capture(lambda: self._handle.relinearize(handles))
        self._add_adjoint(backward, arrays)
        self._append(backward)

    def record_launch(
        self,
        kernel: Kernel,
        dim: ShapeLike,
        max_blocks: int,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        device: DeviceLike,
        block_dim: int = 0,
        metadata: Any = None,
    ) -> None:
        """Adds the adjoint of a launch, without running the launch."""
        device = get_device(device)
        options: dict[str, Any] = {"device": device, "adjoint": True, "block_dim": block_dim or None}
        self._add_adjoint(functools.partial(launch, kernel, dim, inputs, outputs, **options), [*inputs, *outputs])
        self._append([kernel, dim, max_blocks, inputs, outputs, device, block_dim, metadata or {}])

    def record_scope_begin(self, scope_name: str, metadata: Any = None) -> None:
        """Opens a named group of launches in `scopes`. Scopes do not affect gradients."""
        self.scopes.append((len(self.launches), scope_name, metadata or {}))
        self._open_scope_count += 1

    def record_scope_end(self, remove_scope_if_empty: bool = True) -> None:
        if not self._open_scope_count:
            raise Error("record_scope_end has no open scope to end")
        self._open_scope_count -= 1
        start, name, _ = self.scopes[-1]
        if remove_scope_if_empty and name is not None and start == len(self.launches):
            self.scopes.pop()
        else:
            self.scopes.append((len(self.launches), None, None))

    def visualize(
        self,
        filename: str | os.PathLike[str] | None = None,
        simplify_graph: bool = True,
        hide_readonly_arrays: bool = False,
        array_labels: Mapping[ArrayBase[Any], str] | None = None,
        choose_longest_node_name: bool = True,
        ignore_graph_scopes: bool = False,
        track_inputs: Sequence[ArrayBase[Any]] | None = None,
        track_outputs: Sequence[ArrayBase[Any]] | None = None,
        track_input_names: Sequence[str] | None = None,
        track_output_names: Sequence[str] | None = None,
        graph_direction: str = "LR",
    ) -> str:
        """Returns the launches as Graphviz source, which is also saved as `filename` if that is given.

        `simplify_graph` draws a repeated sequence of launches once. Arrays that have gradients are filled.
        """
        named = [
            *(array_labels or {}).items(),
            *zip(track_inputs or (), track_input_names or (), strict=False),
            *zip(track_outputs or (), track_output_names or (), strict=False),
        ]
        source = TapeGraph(self.launches, simplify_graph).format(
            () if ignore_graph_scopes else self.scopes,
            {id(each): name for each, name in named},
            [*(track_inputs or ()), *(track_outputs or ())],
            hide_readonly_arrays,
            choose_longest_node_name,
            graph_direction,
        )
        if filename is not None:
            with open(filename, "w", encoding="utf-8") as file:
                file.write(source)
        return source

    def get_adjoint(self, a: Any) -> Any:
        """Returns the gradient of an array, a struct with the gradients of its arrays, or `None`."""
        adjoint = a.grad if isinstance(a, ArrayBase) else None
        if isinstance(a, Struct):
            fields = {name: self.get_adjoint(vars(a)[name]) for name in a._fields}
            adjoint = type(a)(**{name: field for name, field in fields.items() if field is not None})
        if adjoint is not None:
            self.gradients[a] = adjoint
        return adjoint

    def backward(
        self, loss: ArrayBase[Any] | None = None, grads: Mapping[ArrayBase[Any], ArrayBase[Any]] | None = None
    ) -> None:
        """Computes the gradient of `loss`, an array of one float, or of the arrays in `grads` weighted by its values.

        With neither, the present contents of the gradients are the seeds. A key of `grads` that has no gradients
        receives its value as `grad`.
        """
        if len(self.launches) != self._launch_count:
            raise NotSupportedError("Tape.launches has been edited; it can only be extended by another tape's")
        for each, seed in (grads or {}).items():
            if isinstance(each, ArrayBase) and not each.requires_grad:
                each.grad = seed
        seeds = [
            (get_differentiable_handle(key, "a key of grads"), seed._memory) for key, seed in (grads or {}).items()
        ]
        self._follow_gradients()
        if loss is not None and seeds:
            seeds.append((get_differentiable_handle(loss, "the loss"), ones_like(loss, requires_grad=False)._memory))
        backward: Callable[[], object] = self._handle.backward
        if seeds:
            backward = functools.partial(self._run_backward, seeds)
        elif loss is not None:
            backward = functools.partial(self._handle.backward_from_loss, get_differentiable_handle(loss, "the loss"))
        run_or_capture(functools.partial(run_without_tape, backward))
        for struct in self._structs.values():
            self.get_adjoint(struct)
        for message in () if thread.capture else self._handle.get_warnings():
            warnings.warn(f"{message}; create that array with requires_grad=True", RuntimeWarning, stacklevel=2)

    def _run_backward(self, seeds: list[tuple[_core.Array, _core.Array]]) -> None:
        """As in Warp, seeded arrays may be unrelated to the tape, as the output of an identity layer is."""
        used = [seed for seed in seeds if self._handle.uses(seed[0])]
        for handle, gradient in seeds:
            if not self._handle.uses(handle):
                handle.grad().copy_from(gradient)
        self._handle.backward_from_seeds(used)

    def zero(self) -> None:
        """Zeroes the gradients of every array on the tape, and those that were added to `gradients`."""
        run_or_capture(lambda: self._handle.zero())
        self._zero_other_gradients()

    def reset(self) -> None:
        """Zeroes the gradients, and discards the recording."""
        run_or_capture(self._handle.reset)
        self._zero_other_gradients()
        self._clear()

    def _zero_other_gradients(self) -> None:
        """Zeroes the gradients that the native tape does not have."""
        others = [each.grad for each, recorded in self._arrays.values() if each._handle is not recorded]
        others += [gradient for each, gradient in self.gradients.items() if id(each) not in self._arrays]
        for gradient in others:
            if isinstance(gradient, ArrayBase):
                run_or_capture(functools.partial(run_without_tape, gradient._memory.zero))


def _find_arrays(arguments: Iterable[Any]) -> list[ArrayBase[Any]]:
    arrays = []
    for each in arguments:
        if isinstance(each, Struct):
            arrays += _find_arrays(vars(each).values())
        elif isinstance(each, ArrayBase) and each._handle is not None:
            arrays.append(each)
    return arrays
