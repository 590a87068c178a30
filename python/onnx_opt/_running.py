"""One run of the library."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_opt import _core
from onnx_opt._errors import Diagnostic, error_of, warn_of
from onnx_opt._paths import StrPath
from onnx_opt._request import Request, text_of

if TYPE_CHECKING:
    import onnx


@dataclass(frozen=True)
class Ending:
    model: onnx.ModelProto | None
    report: dict[str, Any] | None
    html: str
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
    report = json.loads(ending["json"]) if ending["json"] else None
    for diagnostic in diagnostics:
        warn_of(diagnostic)
    if ending["status"] != 0:
        raise error_of(diagnostics, ending["status"], report) from ending["cause"]
    return Ending(to_proto(ending["model"]), report, ending["html"], diagnostics)
