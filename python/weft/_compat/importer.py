"""The import hook that resolves `warp` and its submodules.

Weft replaces Warp's core. The libraries that Warp builds on that core, such as `warp.fem`, are Python programs, so they
are loaded unchanged from the installed `warp-lang` package, whose native libraries are never loaded.
"""

import functools
import importlib
import importlib.machinery
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from weft import config
from weft._errors import Error

WARP_VERSION = "1.21.0"
_WARP_SERIES = WARP_VERSION.rpartition(".")[0]

# Warp's modules that Weft implements, without the prefix `warp.`, and their names in Weft.
_ALIASES = {"config": "config", "optim": "optim", "types": "types", "utils": "utils", "_src": "_compat.src"} | {
    f"_src.{name}": f"_compat.src.{name}"
    for name in ("codegen", "context", "deterministic", "logger", "module_registry", "types", "utils")
}
# Warp's private modules of which libraries use only names that are also public.
_ALIASES |= {
    f"_src.{name}": "_compat.src"
    for name in ("build", "builtins", "constants", "dlpack", "fabric", "jax", "math", "tape", "texture", "torch")
}
# The packages and modules that are loaded from Warp.
_LIBRARIES = re.compile(
    r"((_src\.)?(autograd|fem|geometry|render|sparse)|optim\.linear|_src\.(jet|jet_matrix|optim|sparse_multi_rhs))(\..*)?"
)
# Likewise, but they do not depend on Warp's private names, so any version will do.
_PROGRAMS = re.compile(r"(examples|tests|_src\.thirdparty)(\..*)?")


def is_warp_module(name: str) -> bool:
    """Returns whether `warp.name` is a module that Weft implements or loads from Warp."""
    return name in _ALIASES or bool(_LIBRARIES.fullmatch(name) or _PROGRAMS.fullmatch(name))


def _find_warp_directory(module_name: str) -> Path:
    spec = importlib.machinery.PathFinder.find_spec("warp")
    if not (spec and spec.origin):
        raise ModuleNotFoundError(
            f"Weft runs {module_name} from Warp's own package, which is not installed: "
            f"pip install 'warp-lang=={_WARP_SERIES}.*'",
            name=module_name,
        )
    return Path(spec.origin).parent


@functools.cache
def _read_warp_version(directory: Path) -> str:
    found = re.search(r'^version\b.*"(.*)"', (directory / "config.py").read_text(encoding="utf-8"), re.MULTILINE)
    return found[1] if found else "unknown"


class _WarpFinder:
    """A finder for `sys.meta_path`, and the loader of the modules that are aliases."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != "warp":
            return None
        if name in _ALIASES:
            return importlib.machinery.ModuleSpec(fullname, self)  # type: ignore[arg-type]
        if not is_warp_module(name):
            raise ModuleNotFoundError(f"Weft does not have Warp's {fullname}", name=fullname)
        directory = _find_warp_directory(fullname)
        if _LIBRARIES.fullmatch(name) and not (version := _read_warp_version(directory)).startswith(f"{_WARP_SERIES}."):
            raise ImportError(
                f"Weft runs {fullname} of Warp {_WARP_SERIES}, but Warp {version} is installed: "
                f"pip install 'warp-lang=={_WARP_SERIES}.*'",
                name=fullname,
            )
        return importlib.machinery.PathFinder.find_spec(fullname, [str(directory.joinpath(*name.split(".")[:-1]))])

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"weft.{_ALIASES[module.__name__.partition('.')[2]]}")


def install() -> None:
    """Makes `import warp` give Weft from now on. Call it before anything imports Warp."""
    weft = sys.modules["weft"]
    if sys.modules.setdefault("warp", weft) is not weft:
        raise Error("Warp has been imported already; call weft.install() before the first 'import warp'")
    if not any(isinstance(each, _WarpFinder) for each in sys.meta_path):
        sys.meta_path.insert(0, _WarpFinder())
    # Libraries choose their code paths by this.
    config.version = vars(weft)["__version__"] = WARP_VERSION


def import_warp_module(name: str) -> ModuleType:
    """Returns `warp.name`. Warp's libraries import `warp` themselves, so this calls `install`."""
    install()
    return importlib.import_module(f"warp.{name}")
