"""`@wp.kernel`."""

from __future__ import annotations

import ast
import copy
import functools
import threading
import typing
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from weft import _core, config
from weft._arrays.array import ArrayBase, ArrayType, get_array_type
from weft._errors import ArgumentError
from weft._kernels.modules import Module, ModuleLike, resolve_module
from weft._kernels.resolver import Resolver
from weft._kernels.source import Source, defining_scope
from weft._runtime.cache import init
from weft._runtime.devices import Device
from weft._runtime.recording import process
from weft._values.types import as_dtype, type_repr

_COMPILER_OPTIONS = ("deterministic", "enable_backward", "fuse_fp", "max_unroll", "unchecked", "verify_fp")
# Only its kernel keeps a resolver alive, so two threads must not each make one.
_resolving = threading.RLock()


class Kernel:
    """A function to launch. It is compiled, with what it reaches, at its first launch."""

    def __init__(
        self,
        func: Callable[..., Any],
        key: str | None = None,
        module: ModuleLike = None,
        options: Mapping[str, Any] | None = None,
        code_transformers: Sequence[ast.NodeTransformer] | None = None,
        source: str | None = None,
    ) -> None:
        self._source = Source(func, source, None, code_transformers)
        self.func, self.key = func, key or func.__qualname__.replace(".<locals>.", "__locals__").replace(".", "__")
        self.module = resolve_module(module, func.__module__ or "__main__")
        self.options = dict(options or {})
        self.overloads: dict[str, Kernel] = {}
        self.generic_parent: Kernel | None = None
        self._invalidate()
        functools.update_wrapper(self, func, updated=())
        self.module.kernels[self.key] = self
        self.module.mark_modified()

    def _invalidate(self) -> None:
        self._resolver: Resolver | None = None
        self._launchers: dict[tuple[Any, ...], _core.Launcher] = {}
        self._revisions = -1
        vars(self).pop("_concrete_types", None)

    @property
    def _compiler_options(self) -> dict[str, Any]:
        options = {"verify_fp": config.verify_fp} | self.module.options | self.options
        options["unchecked"] = options.get("unchecked") and not options["verify_fp"]
        return {name: int(options[name]) for name in _COMPILER_OPTIONS if options.get(name) is not None}

    def _revalidate(self, always_compare: bool = False) -> None:
        """Discards the compiled code if the options or the values that it was compiled from have changed."""
        if self._resolver and not self._resolver.is_current(self._compiler_options, always_compare):
            self._invalidate()
        self._revisions = Module.all_revisions

    def _launcher(self, device: Device, block_dim: int | None, tiled: bool) -> _core.Launcher:
        if self._revisions != Module.all_revisions:
            self._revalidate()
        key = (device.alias, block_dim, tiled, config.threads, config.verify_fp, config.check_races)
        if launcher := self._launchers.get(key):
            return launcher
        self._revalidate()
        return self._launchers.setdefault(key, self._configure(device, block_dim, tiled))

    def _configure(self, device: Device, block_dim: int | None, tiled: bool) -> _core.Launcher:
        if not process.is_initialized:
            init()
        with _resolving:
            resolver = self._resolver or Resolver(self._source, self.module, self._compiler_options)
            handle = resolver.handle or _core.compile_live(weakref.proxy(resolver), resolver.KERNEL)
            self._resolver, resolver.handle = resolver, handle
        lanes = self.module.options.get("block_dim", 256) if block_dim is None or block_dim <= 0 else block_dim
        is_unchecked = bool(resolver.options.get("unchecked"))
        race_options = bool(config.check_races), config.check_races == "warn"
        return handle.configure(device._handle, tiled, lanes, config.threads, is_unchecked, *race_options)

    @property
    def _types(self) -> dict[str, Any]:
        written = {name: self._source.annotations.get(name, Any) for name in self._source.parameters}
        return {name: get_array_type(each) or as_dtype(each) for name, each in written.items()}

    @functools.cached_property
    def _concrete_types(self) -> list[_core.Type | None]:
        """The type of each parameter, or `None` if it is generic."""
        return [_concrete_type(each) for each in self._types.values()]

    @property
    def adj(self) -> SimpleNamespace:
        """The part of Warp's description of the function that libraries read."""
        return SimpleNamespace(
            args=[SimpleNamespace(label=name, type=of) for name, of in self._types.items()],
            arg_types=self._types,
            func=self.func,
            fun_name=self.func.__name__,
            filename=self._source.file,
            # In Warp this says that the module's hash is incomplete, which the key of Weft's cache never is.
            has_unresolved_static_expressions=False,
        )

    @property
    def is_generic(self) -> bool:
        return any(each is None for each in self._concrete_types)

    def _load(self, device: Device, block_dim: int | None) -> None:
        for instance in self.overloads.values() if self.is_generic else [self]:
            self._launcher(device, block_dim, False).prepare(instance._concrete_types)

    def add_overload(self, arg_types: Mapping[str, Any] | Sequence[Any]) -> Kernel:
        """The kernel with these types for its parameters, which are given in order or by name."""
        names = self._source.parameters
        if not isinstance(arg_types, Mapping):
            if len(arg_types) != len(names):
                raise ArgumentError(f"'{self.key}' has {len(names)} parameters, but {len(arg_types)} types are given")
            arg_types = dict(zip(names, arg_types, strict=True))
        if unknown := arg_types.keys() - {*names, "return"}:
            raise ArgumentError(f"'{self.key}' has no parameter '{min(unknown)}'")
        made = copy.copy(self)
        made._source = copy.copy(self._source)
        made._source.annotations = self._source.annotations | dict(arg_types)
        made.overloads, made.generic_parent = {}, self
        made._invalidate()
        if made.is_generic:
            raise ArgumentError(f"an overload of '{self.key}' needs a concrete type for each parameter")
        return self.overloads.setdefault(_get_signature(made._types.values()), made)

    def get_overload(self, arg_types: Sequence[Any]) -> Kernel | None:
        return self.overloads.get(_get_signature(arg_types))

    def infer_argument_types(self, args: Sequence[Any]) -> list[Any]:
        """Returns the type of each parameter in a launch with the arguments `args`."""
        declared = list(self._types.values())
        if len(args) != len(declared):
            raise ArgumentError(f"'{self.key}' takes {len(declared)} arguments, not {len(args)}")
        inferred = [
            ArrayType(each._kind, each.dtype, each.ndim) if isinstance(each, ArrayBase) else as_dtype(type(each))
            for each in args
        ]
        return [given if _concrete_type(given) else found for given, found in zip(declared, inferred, strict=True)]

    @property
    def arg_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._source.parameters)}

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise ArgumentError(f"'{self.key}' is a kernel: run it with wp.launch({self.func.__name__}, dim, inputs)")

    def __repr__(self) -> str:
        return f"<wp.kernel {self.key}>"


def _get_signature(types: Iterable[Any]) -> str:
    return "_".join(getattr(each, "native_name", None) or type_repr(get_array_type(each) or each) for each in types)


def _concrete_type(annotation: Any) -> _core.Type | None:
    try:
        return getattr(annotation, "_type", None)
    except (ArgumentError, TypeError):
        return None


@typing.overload
def kernel(f: Callable[..., Any], **options: Any) -> Kernel: ...
@typing.overload
def kernel(f: None = None, **options: Any) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(
    f: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    enable_backward: bool | None = None,
    module: ModuleLike = None,
    module_options: Mapping[str, Any] | None = None,
    **tuning: Any,
) -> Any:
    """Makes a kernel of a function. `launch_bounds`, `grid_stride` and the other hints for a GPU are ignored."""
    defaults = {"cluster_dim": 1, "entry_point_abi": "warp"}
    hints = {"launch_bounds", "grid_stride", "cuda_max_registers", "enable_cuda_smem_spilling"}
    if unknown := [key for key, value in tuning.items() if key not in hints and value not in (None, defaults.get(key))]:
        raise ArgumentError(f"Weft's @wp.kernel does not accept {unknown[0]}={tuning[unknown[0]]!r}")
    options = {} if enable_backward is None else {"enable_backward": enable_backward}

    def define(function: Callable[..., Any]) -> Kernel:
        if module != "unique":
            return Kernel(function, name, module, dict(module_options or {}) | options)
        made = Kernel(function, name, module, options)
        made.module.options.update(module_options or {})
        return made

    return define(f) if f else define


def overload(kernel: Any, arg_types: Mapping[str, Any] | Sequence[Any] | None = None) -> Kernel:
    """An instance of a generic kernel. As a decorator, it takes the types from a stub that has the kernel's name."""
    if isinstance(kernel, Kernel):
        return kernel.add_overload(arg_types or {})
    stub = Source(kernel, "")
    generic = defining_scope(stub.function).get(kernel.__name__) or stub.lookup(kernel.__name__)
    if not isinstance(generic, Kernel):
        raise ArgumentError(f"no kernel called '{kernel.__name__}' is there to overload")
    generic.add_overload(stub.annotations)
    return generic
