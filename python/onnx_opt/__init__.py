"""Shrinks, compresses and checks ONNX models. The manual is PREFIX/share/onnx-opt/docs/python.md."""

from onnx_opt import _threads  # noqa: F401
from onnx_opt._core import Dim, Graph, Model, Node, Rewriter, Value
from onnx_opt._core import version as __version__
from onnx_opt._definitions import Pass, Pattern, model_pass, pattern
from onnx_opt._errors import Diagnostic, OnnxOptError, OnnxOptWarning, StaleHandleError
from onnx_opt._optimize import Result, load, optimize
from onnx_opt._paths import PREFIX, StrPath

__all__ = [
    "PREFIX",
    "Diagnostic",
    "Dim",
    "Graph",
    "Model",
    "Node",
    "OnnxOptError",
    "OnnxOptWarning",
    "Pass",
    "Pattern",
    "Result",
    "Rewriter",
    "StaleHandleError",
    "StrPath",
    "Value",
    "__version__",
    "load",
    "model_pass",
    "optimize",
    "pattern",
]
