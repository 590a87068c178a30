from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from onnx_opt._core import Model
from onnx_opt._errors import OnnxOptError, warn
from onnx_opt._optimize import listed
from onnx_opt._paths import StrPath
from onnx_opt._request import Request, Step
from onnx_opt._running import run

if TYPE_CHECKING:
    import onnx

    Source = StrPath | onnx.ModelProto | Model

RESULTS_DIFFER, UNDECIDED = 2, 3
# Both tools take an initializer for a constant even if it is listed as an input.
FREEZE = Step.of_pass("freeze-initializers", {"always": True})
SHRINK = Step("shrink", is_pipeline=True)
FOLD_INTO_LAYERS = "fold-into-layer fold-into-next-conv absorb-scale"
MERGE_RESHAPES = "merge-reshapes shorten-movement"


class UnsupportedArgumentError(OnnxOptError, ValueError):
    def __init__(self, message: str) -> None:
        super().__init__(message)


def refuse(argument: str, way_out: str) -> UnsupportedArgumentError:
    return UnsupportedArgumentError(f"onnx-opt cannot honour {argument}; {way_out}")


def our_names(names: Iterable[str] | None, ours_by_theirs: Mapping[str, str]) -> list[str]:
    """A name that is not the other tool's is taken for one of ours."""
    return [ours for name in listed(names or []) for ours in ours_by_theirs.get(name, name).split()]


def sizes_in(dims: Iterable[object]) -> list[int]:
    texts = [str(dim).strip() for dim in dims if dim != ""]
    if not all(text.isdecimal() for text in texts):
        raise OnnxOptError(f"expected the sizes with which to test an input, but found {','.join(texts)!r}")
    return [int(text) for text in texts]


def transform(model: Source, request: Request) -> onnx.ModelProto:
    result = run(model, request).model
    assert result is not None
    return result


def run_checked(model: Source, request: Request, *tolerated: int) -> tuple[onnx.ModelProto | None, bool]:
    """Neither of the tools raises if the results differ. The reason becomes a warning, as it does for `tolerated`."""
    try:
        return run(model, request).model, True
    except OnnxOptError as error:
        if error.status not in (RESULTS_DIFFER, *tolerated):
            raise
        warn(str(error).replace("error: ", "", 1))
        return None, False
