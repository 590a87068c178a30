"""The library's diagnostics as exceptions and warnings."""

from __future__ import annotations

import inspect
import traceback
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

PACKAGE = str(Path(__file__).parent)


class Diagnostic(NamedTuple):
    severity: str
    """One of "error", "warning", "note" and "remark"."""
    location: str
    """Such as "file:line:column", or empty."""
    message: str

    def __str__(self) -> str:
        text = f"{self.location}{': ' if self.location else ''}{self.severity}: {self.message}"
        # A name from a model must not command the terminal on which this ends up.
        return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class OnnxOptError(Exception):
    """The tool's diagnostics. `status` is 1 for bad input, 2 if results differ, and 3 if a check cannot decide."""

    def __init__(self, message: str, status: int = 1, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.report = report
        self.diagnostics: tuple[Diagnostic, ...] = ()


class StaleHandleError(OnnxOptError):
    """A node, value, graph or rewriter was used after it was erased, or after the call that it was lent to."""


class OnnxOptWarning(UserWarning):
    pass


def error_of(
    diagnostics: Iterable[tuple[str, str, str]], status: int = 1, report: dict[str, Any] | None = None
) -> OnnxOptError:
    listed = tuple(Diagnostic(*each) for each in diagnostics)
    first_error = next((index for index, each in enumerate(listed) if each.severity == "error"), 0)
    error = OnnxOptError("\n".join(map(str, listed[first_error:])), status, report)
    error.diagnostics = listed
    return error


def warn(message: str) -> None:
    """Points at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, OnnxOptWarning, stacklevel=level)


def warn_of(diagnostic: tuple[str, str, str]) -> None:
    if diagnostic[0] == "warning":
        warn(str(Diagnostic(*diagnostic)).replace("warning: ", "", 1))


def describe(exception: BaseException) -> str:
    """In one line, with the innermost place in the user's own code."""
    frames = traceback.extract_tb(exception.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((PACKAGE, "<frozen"))]
    own = [frame for frame in own if frame.filename == own[0].filename]
    place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
    return f"{place}{type(exception).__name__}: {exception}"
