"""The exceptions and warnings that Weft raises."""

import re
import warnings
from typing import cast


class Error(RuntimeError):
    """The base of Weft's errors. If one is about a kernel's source, it says where."""

    filename: str | None = None
    lineno: int | None = None
    offset: int | None = None


class WarpCodegenError(Error):
    """A kernel, or something that it uses, cannot be compiled."""


class WarpDeterminismError(WarpCodegenError):
    """A kernel asks for something that deterministic mode cannot give."""


class WarpCodegenTypeError(WarpCodegenError, TypeError, ValueError):
    """The compile errors that are in no class below. These classes match `except` clauses written for Warp."""


class WarpCodegenKeyError(WarpCodegenError, KeyError):
    __str__ = Exception.__str__


class WarpCodegenAttributeError(WarpCodegenError, AttributeError): ...


class WarpCodegenIndexError(WarpCodegenError, IndexError): ...


_CODEGEN_ERRORS: dict[type[Error], str] = {
    WarpCodegenKeyError: r"unknown name|is used before it is set",
    WarpCodegenAttributeError: r"has no (attribute|field|member)",
    WarpCodegenIndexError: r"out of range|cannot be indexed",
    WarpCodegenTypeError: "",
}


class ArgumentError(Error, TypeError, ValueError):
    """A call has an argument of the wrong type, shape, value or device."""


class ArrayIndexError(ArgumentError, IndexError):
    """An array is indexed out of range outside a kernel."""


class StructFieldError(Error, AttributeError):
    """A struct is assigned a field that it does not have."""


class KernelFault(Error):
    """A thread used a bad index, divided an integer by zero, failed an assertion or raced with another."""


class DeviceError(Error):
    """A device or its compiler is missing, or out of memory."""


class DeviceNotFoundError(DeviceError, ValueError):
    """A name is not that of an available device."""


class NotSupportedError(Error, NotImplementedError):
    """Warp has this and Weft does not."""


class KernelWarning(UserWarning):
    """Something is doubtful in a kernel's source."""


class DataRaceWarning(KernelWarning):
    """Two threads of a launch made conflicting accesses, while `config.check_races` was "warn"."""


reported_races: list[str] = []


def translate(kind: str, text: str, file: str, line: int, column: int) -> Error:
    error_class = globals()[kind]
    if error_class is WarpCodegenError:
        headline = text.partition("\n")[0]
        error_class = next(each for each, pattern in _CODEGEN_ERRORS.items() if re.search(pattern, headline))
    error = cast(Error, error_class(text.rstrip().removeprefix("error: ")))
    if file:
        error.filename, error.lineno, error.offset = file, line, column
    return error


def warn(message: str, file: str, line: int) -> None:
    """As a C compiler treats system headers, this says nothing about installed packages, which the user cannot edit."""
    if not re.search(r"/(site|dist)-packages/", file):
        warnings.warn_explicit(message, KernelWarning, file, line)


def warn_of_race(text: str, file: str, line: int) -> None:
    """Issues a warning with the rendered diagnostic `text`, without the location that Python prints anyway."""
    reported_races.append(text)
    warnings.warn_explicit(text.partition("error: ")[2].rstrip(), DataRaceWarning, file, line)


def summary(error: Exception) -> str:
    """What the compiler says of an exception in the Python that it asked to be run."""
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
