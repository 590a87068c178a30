from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from onnx_opt._core import Model
from onnx_opt._errors import OnnxOptError, warn
from onnx_opt._optimize import listed
from onnx_opt._paths import StrPath
from onnx_opt._running import run, to_yaml

if TYPE_CHECKING:
    import onnx

    Source = StrPath | onnx.ModelProto | Model

FAILED = 1
# Both tools take an initializer for a constant even if it is listed as an input.
FREEZE = "--passes=freeze-initializers: {always: true}"
FOLD_INTO_LAYERS = "fold-into-layer fold-into-next-conv absorb-scale"
MERGE_RESHAPES = "merge-reshapes shorten-movement"


class UnsupportedArgumentError(OnnxOptError, ValueError):
    def __init__(self, message: str) -> None:
        super().__init__(message)


def refuse(argument: str, way_out: str) -> UnsupportedArgumentError:
    return UnsupportedArgumentError(f"onnx-opt cannot honour {argument}; {way_out}")


def skip_flags(names: Iterable[str] | None, ours_by_theirs: Mapping[str, str]) -> list[str]:
    """A name that is not the other tool's is taken for one of ours."""
    return [f"--skip={ours}" for name in listed(names or []) for ours in ours_by_theirs.get(name, name).split()]


def pass_flag(name: str, options: object) -> str:
    return f"--passes={name}: {to_yaml(options)}"


def transform(model: Source, words: Sequence[str]) -> onnx.ModelProto:
    result = run(model, words, wants_report=False).model
    assert result is not None
    return result


def run_checked(model: Source, words: Sequence[str]) -> tuple[onnx.ModelProto | None, bool]:
    """Neither of the tools raises if its check fails. The reason becomes a warning."""
    try:
        return run(model, words, wants_report=False).model, True
    except OnnxOptError as error:
        if error.status == FAILED:
            raise
        warn(str(error).replace("error: ", "", 1))
        return None, False
