"""What a run is asked to do. The binding reads these fields into the library's `driver::Request`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from onnx_opt._paths import StrPath

if TYPE_CHECKING:
    from onnx_opt._definitions import Definition
    from onnx_opt._samples import Samples

Dims = Sequence[int | str | None]
Runner = Callable[[str, dict[str, Any]], Mapping[str, Any]]
"""Gets the path of a model and its inputs, and gives its outputs. An exception is a refusal."""


@dataclass(frozen=True)
class Step:
    text: StrPath
    """Passes as for -p; or, if it `is_pipeline`, a preset or a file."""
    is_pipeline: bool = False

    @staticmethod
    def of_pass(name: str, options: object) -> Step:
        return Step(f"{name}: {to_yaml(options)}")


@dataclass(frozen=True)
class Request:
    steps: Sequence[Step] = ()
    definitions: Sequence[Definition] = ()
    plugins: Sequence[StrPath] = ()
    input_shapes: Sequence[tuple[str, Dims]] = ()
    assignments: Sequence[str] = ()
    """Each is "PASS.OPTION=VALUE"."""
    skip: Sequence[str] = ()
    keep: Sequence[str] = ()
    target: StrPath | None = None

    runner: Runner | None = None
    host_python: str = sys.executable
    samples: Samples | None = None
    samples_folder: StrPath | None = None
    check: bool = False
    compare_with: StrPath | None = None
    test_shapes: Sequence[tuple[str, Sequence[int]]] = ()
    test_values: dict[str, Any] = field(default_factory=dict)
    test_files: Sequence[tuple[str, StrPath]] = ()
    custom_op_libraries: Sequence[StrPath] = ()
    rtol: float | None = None
    atol: float | None = None

    output: StrPath | None = None
    external_data: bool = False
    wants_report: bool = False


def to_yaml(value: object) -> str:
    def plain(item: Any) -> object:
        if hasattr(item, "tolist"):
            return item.tolist()
        return dict(item) if isinstance(item, Mapping) else os.fspath(item)

    return json.dumps(value, ensure_ascii=False, default=plain)


def text_of(item: object) -> bytes:
    text = os.fsencode(item if isinstance(item, str | bytes | os.PathLike) else str(item))
    if b"\0" in text:
        raise ValueError("embedded null byte")
    return text
