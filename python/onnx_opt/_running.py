"""One run of the library."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_opt import _core
from onnx_opt._errors import Diagnostic, error_of, warn_of
from onnx_opt._paths import StrPath
from onnx_opt._request import Request, text_of

if TYPE_CHECKING:
    import onnx


class Reports:
    """Each is written when it is first read."""

    def __init__(self, write_json: Callable[[], str], write_html: Callable[[], str]) -> None:
        self.write_json, self.write_html = write_json, write_html

    @cached_property
    def figures(self) -> dict[str, Any]:
        return dict(json.loads(self.write_json() or "{}"))

    @cached_property
    def html(self) -> str:
        return self.write_html()

    def __getstate__(self) -> dict[str, Any]:
        return {"figures": self.figures, "html": self.html}


@dataclass(frozen=True)
class Ending:
    model: onnx.ModelProto | None
    reports: Reports
    diagnostics: tuple[Diagnostic, ...]


def source_of(model: StrPath | onnx.ModelProto | _core.Model) -> tuple[str, bytes | _core.Model | None]:
    """The name of the model, and the model itself unless that name is its path."""
    if isinstance(model, str | os.PathLike):
        return os.fspath(Path(model).absolute()), None
    if isinstance(model, _core.Model):
        return "model", model
    from onnx_opt import _protos

    return "model", _protos.to_source(model)


def to_proto(model: bytes | _core.Model | None) -> onnx.ModelProto | None:
    if model is None:
        return None
    from onnx_opt import _protos

    return _protos.parse(model) if isinstance(model, bytes) else _protos.from_large_model(model)


def run(model: StrPath | onnx.ModelProto | _core.Model, request: Request, flags: Sequence[str] = ()) -> Ending:
    """Raises for a run that fails, and passes on its warnings. `flags` are those of the command."""
    name, source = source_of(model)
    ending = _core.run(request, [text_of(word) for word in (name, *flags)], source)
    diagnostics = tuple(Diagnostic(*each) for each in ending["diagnostics"])
    reports = Reports(ending["json"], ending["html"])
    for diagnostic in diagnostics:
        warn_of(diagnostic)
    if ending["status"] != 0:
        raise error_of(diagnostics, ending["status"], reports.figures or None) from ending["cause"]
    return Ending(to_proto(ending["model"]), reports, diagnostics)
