"""Warp's logging interface, through which its libraries and `print_launches` report."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from weft import config
from weft._errors import ArgumentError

LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR = 10, 20, 30, 40


@runtime_checkable
class Logger(Protocol):
    def debug(self, message: str) -> None: ...
    def info(self, message: str) -> None: ...
    def warning(self, message: str, category: type[Warning] | None = None, stacklevel: int = 1) -> None: ...
    def error(self, message: str) -> None: ...


class _DefaultLogger:
    def info(self, message: str) -> None:
        print(message)

    debug = info

    def warning(self, message: str, category: type[Warning] | None = None, stacklevel: int = 1) -> None:
        warnings.warn(message, category, stacklevel=stacklevel)

    def error(self, message: str) -> None:
        print(f"error: {message}", file=sys.stderr)


_logger: Logger = _DefaultLogger()
_reported_warnings: set[tuple[object, str]] = set()


def get_logger() -> Logger:
    return _logger


def set_logger(logger: Logger | None) -> None:
    """Sends messages to `logger`, or to the standard streams if it is `None`."""
    global _logger
    if not (logger is None or isinstance(logger, Logger)):
        raise ArgumentError(f"expected a logger with debug, info, warning and error methods, got {logger!r}")
    _logger = logger or _DefaultLogger()


@contextlib.contextmanager
def ScopedLogger(logger: Logger | None) -> Iterator[None]:
    previous = get_logger()
    set_logger(logger)
    try:
        yield
    finally:
        set_logger(previous)


@contextlib.contextmanager
def ScopedLogLevel(log_level: int) -> Iterator[None]:
    previous, config.log_level = config.log_level, log_level
    try:
        yield
    finally:
        config.log_level = previous


def log_debug(message: str) -> None:
    if config.log_level <= LOG_DEBUG:
        _logger.debug(message)


def log_info(message: str) -> None:
    if config.log_level <= LOG_INFO:
        _logger.info(message)


def log_warning(message: str, category: type[Warning] | None = None, stacklevel: int = 1, once: bool = False) -> None:
    """Reports a deprecation, or a warning with `once`, only the first time."""
    if config.log_level > LOG_WARNING or (category, message) in _reported_warnings:
        return
    # The logger's frame and this one lie between the caller and `warnings.warn`.
    _logger.warning(message, category=category, stacklevel=stacklevel + 2)
    if once or category is DeprecationWarning:
        _reported_warnings.add((category, message))


def log_error(message: str) -> None:
    _logger.error(message)
