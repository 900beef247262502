"""A Python function as the compiler needs it: its text, its annotations, and what its names meant when it was made."""

from __future__ import annotations
import __future__

import ast
import bisect
import collections
import contextlib
import copy
import functools
import inspect
import io
import linecache
import sys
import textwrap
import time
import tokenize
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any

from weft import _core
from weft._errors import WarpCodegenError
from weft._values.types import Typed

# The latest (text, file name) pairs that `exec` and `compile` were given.
_compiled: collections.deque[tuple[bytes, str]] = collections.deque(maxlen=256)
_core.note_compiled_texts(_compiled)
_versions: dict[str, list[list[str]]] = {}
_started = time.time()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@functools.lru_cache(maxsize=64)
def _codes_of(text: str, flags: int) -> frozenset[CodeType]:
    try:
        return frozenset(_nested(compile(ast.parse(text), "/", "exec", flags, dont_inherit=True)))
    except (SyntaxError, ValueError):
        return frozenset()


def _defines(text: str, code: CodeType) -> bool:
    return code.co_name.strip("<>") in text and code in _codes_of(
        text, code.co_flags & __future__.annotations.compiler_flag
    )


def _lines_of(function: FunctionType) -> list[str]:
    """The lines of the text that the function was compiled from."""
    code, file = function.__code__, function.__code__.co_filename
    linecache.checkcache(file)
    latest = [] if file == "<string>" else linecache.getlines(file, function.__globals__)
    if latest:
        versions = _versions.setdefault(file, [])
        if latest not in versions:
            versions.append(latest)
        entry: Any = linecache.cache[file]
        if (entry[1] or 0) < _started:
            return latest
        # The file was written while the program ran, so the function may be of any version of it.
        return next((lines for lines in reversed(versions) if _defines("".join(lines), code)), [])
    texts = [text.decode(errors="replace") for text, name in reversed(_compiled) if name == file]
    for text in [*texts, *sys.orig_argv]:
        if _defines(text, code):
            return text.replace("\r\n", "\n").splitlines(keepends=True)
    return []


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block(lines: list[str], code: CodeType) -> str:
    """From the first decorator to the end of the body. `inspect` would take longer than the whole compile."""
    first = code.co_firstlineno - 1
    header = (n for n in range(first, len(lines)) if lines[n].lstrip().startswith(("def ", "def\t")))
    start = next(header, None)
    if start is None or code.co_name not in lines[start]:
        raise WarpCodegenError(f"{code.co_filename} has changed since it defined '{code.co_name}'")
    end = max(start + 1, *(last or line or 0 for line, last, _, _ in code.co_positions()))
    depth = _indentation(lines[first])
    while end < len(lines) and (lines[end].lstrip()[:1] in "#)" or _indentation(lines[end]) > depth):
        end += 1
    return "".join(lines[first:end])


def _normalize_names(text: str) -> str:
    """Applies NFKC to the identifiers in `text`, as Python's parser does."""
    lines = io.StringIO(text).readlines()
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(text).readline))):
        if token.type == tokenize.NAME:
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + unicodedata.normalize("NFKC", token.string) + lines[row - 1][end:]
    return "".join(lines)


def _lambda_as_def(lines: list[str], code: CodeType) -> str:
    positions = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    holders = [
        node
        for node in ast.walk(ast.parse("".join(lines)))
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        if any((node.body.lineno, node.body.col_offset) == position for position in positions)
    ]
    if not holders:
        raise WarpCodegenError(f"cannot find the lambda at {code.co_filename}:{code.co_firstlineno}")
    return f"def _lambda({ast.unparse(holders[0].args)}): return {ast.unparse(holders[0].body)}\n"


def evaluate_annotation(annotation: Any, scope: dict[str, Any]) -> Any:
    """An annotation, which may have been postponed, quoted, or both."""
    for _ in range(2):
        annotation = eval(annotation, scope) if isinstance(annotation, str) else annotation
    return annotation


def defining_scope(function: FunctionType) -> dict[str, Any]:
    """The variables where the `def` stands, if that code is still running."""
    frame = inspect.currentframe()
    outer = (
        function.__code__.co_qualname.removesuffix(function.__code__.co_name)
        .removesuffix(".")
        .removesuffix(".<locals>")
    )
    while frame and not (frame.f_globals is function.__globals__ and frame.f_code.co_qualname == (outer or "<module>")):
        frame = frame.f_back
    return frame.f_locals if frame else {} if outer else function.__globals__


def read_closure(function: Any) -> dict[str, Any]:
    """Returns the closure variables of `function` that are bound."""
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:  # noqa: SIM105  (`suppress` is several times slower)
            variables[name] = cell.cell_contents
        except ValueError:
            pass
    return variables


def _parse_definition(text: str) -> ast.Module:
    """Parses a `def`, which may be indented. The first line of `text` has the number 2."""
    if not text[0].isspace():
        return ast.parse(f"\n{text}")
    block: Any = ast.parse(f"if True:\n{text}").body[0]
    return ast.Module(block.body, [])


@functools.lru_cache(maxsize=256)
def _find_static_expressions(text: str, file: str, local_names: frozenset[str]) -> list[tuple[ast.expr, str, CodeType]]:
    """Returns the arguments of `wp.static` that use no local variable, in order, each with its key and its code."""
    lines = [number for number, line in enumerate(text.split("\n"), 2) if "static" in line]
    expressions: list[ast.expr] = []
    pending: list[Any] = [_parse_definition(text)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) == "static":
            expressions += node.args
        # Visiting every node would take longer than all the rest of a library's import.
        pending += (
            child
            for child in ast.iter_child_nodes(node)
            if not hasattr(child, "lineno")
            or bisect.bisect_left(lines, child.lineno) < bisect.bisect_right(lines, child.end_lineno)  # type: ignore[attr-defined]
        )
    return [
        (each, ast.dump(each), compile(ast.Expression(each), file, "eval"))
        for each in sorted(expressions, key=lambda each: (each.lineno, each.col_offset))
        if not any(isinstance(inner, ast.Name) and inner.id in local_names for inner in ast.walk(each))
    ]


def _copy_constant(value: Any) -> Any:
    """Returns a copy of `value` that later changes to its vectors, structs and lists do not affect."""
    if type(value) in (list, tuple):
        return type(value)(map(_copy_constant, value))
    return copy.copy(value) if isinstance(value, Typed) else value


class Source:
    """Made when a function is decorated. What takes time waits until a kernel needs it."""

    def __init__(
        self,
        function: Any,
        text: str | None = None,
        annotations: Mapping[str, Any] | None = None,
        transformers: Sequence[ast.NodeTransformer] | None = None,
    ) -> None:
        """`text` and `annotations` replace those of `function`, and `transformers` rewrite its syntax tree."""
        self.function: FunctionType = inspect.unwrap(function)
        if not isinstance(self.function, FunctionType):
            raise WarpCodegenError(f"expected a Python function, got {function!r}")
        self.code = self.function.__code__
        self.file, self.line = self.code.co_filename, self.code.co_firstlineno
        if text is None:
            self._lines = _lines_of(self.function)
        else:
            self.file, self.line, self.text = f"<{self.code.co_name}>", 1, textwrap.dedent(text)
        self.annotations = self._annotations() if annotations is None else dict(annotations)
        if transformers:
            tree = _parse_definition(self.text)
            for transformer in transformers:
                tree = transformer.visit(tree)
            self.file, self.line = f"<{self.file}:{self.line}, transformed>", 1
            self.text = ast.unparse(ast.fix_missing_locations(tree)) + "\n"
        self._at_definition: dict[str, Any] = {}
        self._statics: dict[str, Any] = {}
        if "static" in self.code.co_names or "static" in self.code.co_freevars:
            self._evaluate_statics()

    @functools.cached_property
    def text(self) -> str:
        if not self._lines:
            raise WarpCodegenError(
                f"the source of '{self.code.co_name}' is lost: {self.file} has been edited, or Python kept no text; "
                "define it in a file, in a notebook, or by an exec that comes after Weft is imported"
            )
        text = (_lambda_as_def if self.code.co_name == "<lambda>" else _block)(self._lines, self.code)
        return text if unicodedata.is_normalized("NFKC", text) else _normalize_names(text)

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.code.co_varnames[: self.code.co_argcount + self.code.co_kwonlyargcount]

    @property
    def defaults(self) -> dict[str, Any]:
        positional = reversed(self.parameters[: self.code.co_argcount])
        return dict(zip(positional, reversed(self.function.__defaults__ or ()), strict=False))

    def _annotations(self) -> dict[str, Any]:
        """Those that can be evaluated now. The compiler tries the others itself, and says what is wrong."""
        written = dict(self.function.__annotations__)
        if not any(isinstance(each, str) for each in written.values()):
            return written
        scope = self.function.__globals__ | read_closure(self.function) | dict(defining_scope(self.function))
        found = {}
        for name, annotation in written.items():
            with contextlib.suppress(Exception):
                found[name] = evaluate_annotation(annotation, scope)
        return found

    def lookup(self, name: str, at_definition: bool = False) -> Any:
        """`...` if nothing has the name."""
        if at_definition and name in self._at_definition:
            return self._at_definition[name]
        return (read_closure(self.function) if name in self.code.co_freevars else self.function.__globals__).get(
            name, ...
        )

    def _evaluate_statics(self) -> None:
        """As in Warp, `wp.static` sees the program as it is when the function is defined."""
        closure, module = read_closure(self.function), self.function.__globals__
        names = {name for code in _nested(self.code) for name in code.co_names}
        self._at_definition = {name: module[name] for name in names if name in module} | closure
        scope = module | closure
        local_names = frozenset((*self.code.co_varnames, *self.code.co_cellvars))
        duplicates = []
        for expression, key, code in _find_static_expressions(self.text, self.file, local_names):
            try:
                value = _copy_constant(eval(code, scope))
            except Exception:
                # It fails again if the compiler reaches it.
                continue
            first = self._statics.setdefault(key, value)
            is_comparable = type(first) is type(value) and isinstance(value, (int, float, str))
            if first is not value and not (is_comparable and repr(first) == repr(value)):
                duplicates.append((expression, value))
        for expression, value in reversed(duplicates):
            self._replace_static(expression, value)

    def _replace_static(self, expression: Any, value: Any) -> None:
        """Replaces `expression` by a new name for `value`, since the compiler identifies an expression by its text."""
        name = f"_static_{expression.lineno}_{expression.col_offset}"
        self._statics[ast.dump(ast.Name(name, ast.Load()))] = value
        lines = self.text.encode().splitlines(keepends=True)
        first, last = expression.lineno - 2, expression.end_lineno - 2
        before, after = lines[first][: expression.col_offset], lines[last][expression.end_col_offset :]
        lines[first : last + 1] = [before, name.encode(), b"\n" * (last - first), after]
        self.text = b"".join(lines).decode()

    def evaluate_static(self, text: str, variables: dict[str, Any]) -> Any:
        key, code = _compile_expression(text, self.file)
        if key in self._statics:
            return self._statics[key]
        return eval(code, self.function.__globals__ | read_closure(self.function) | self._at_definition | variables)


@functools.lru_cache(maxsize=1024)
def _compile_expression(text: str, file: str) -> tuple[str, CodeType]:
    tree = ast.parse(f"({text}\n)", mode="eval")
    return ast.dump(tree.body), compile(tree, file, "eval")
