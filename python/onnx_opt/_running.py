"""One run of the library, given in the words of the command line."""

from __future__ import annotations

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_opt import _core
from onnx_opt._definitions import Pass, Pattern
from onnx_opt._errors import Diagnostic, error_of, warn_of
from onnx_opt._paths import StrPath

if TYPE_CHECKING:
    import onnx

Samples = StrPath | Iterable[Mapping[str, Any]] | Mapping[str, Any]


@dataclass(frozen=True)
class Ending:
    model: onnx.ModelProto | None
    report: dict[str, Any] | None
    html: str
    diagnostics: tuple[Diagnostic, ...]


def to_yaml(value: object) -> str:
    def plain(item: Any) -> object:
        if hasattr(item, "tolist"):
            return item.tolist()
        return dict(item) if isinstance(item, Mapping) else os.fspath(item)

    return json.dumps(value, ensure_ascii=False, default=plain)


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


def run(
    model: StrPath | onnx.ModelProto | _core.Model,
    words: Sequence[StrPath],
    *,
    samples: Samples | None = None,
    definitions: Sequence[Pattern | Pass] = (),
    wants_report: bool = True,
) -> Ending:
    """Raises for a run that fails, and passes on its warnings."""
    name, source = source_of(model)
    with contextlib.ExitStack() as stack:
        folder = ""
        if samples is not None and not isinstance(samples, str | os.PathLike):
            from onnx_opt import _samples

            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="onnx-opt-samples-"))
            _samples.write(samples, Path(folder))
            samples = folder
        words = [name, *([f"--samples={os.fspath(samples)}"] if samples else []), *words]
        if any("\0" in os.fspath(word) for word in words):
            raise ValueError("embedded null byte")
        ending = _core.run([os.fsencode(word) for word in words], source, list(definitions), wants_report)

    def with_numbers(text: str) -> str:
        return re.sub(rf"{re.escape(folder)}/(\d+)\.npz", r"sample \1", text) if folder else text

    diagnostics = tuple(Diagnostic(*map(with_numbers, each)) for each in ending["diagnostics"])
    report = json.loads(with_numbers(ending["json"])) if ending["json"] else None
    for diagnostic in diagnostics:
        warn_of(diagnostic)
    if ending["status"] != 0:
        raise error_of(diagnostics, ending["status"], report) from ending["cause"]
    return Ending(to_proto(ending["model"]), report, ending["html"], diagnostics)
