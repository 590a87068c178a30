"""Shrinks, compresses and checks ONNX models. The manual is PREFIX/share/onnx-opt/docs/python.md."""

from onnx_opt import _paths, _threads  # noqa: F401
from onnx_opt._core import Dim, Function, Graph, Model, Node, Rewriter, Target, Value, debug
from onnx_opt._core import version as __version__
from onnx_opt._definitions import Analysis, Pass, Pattern, alternative, analysis, lowering, model_pass, pattern
from onnx_opt._errors import Diagnostic, OnnxOptError, OnnxOptWarning, StaleHandleError
from onnx_opt._operators import Cost, Operator, Signature
from onnx_opt._optimize import Result, load, optimize
from onnx_opt._paths import PREFIX, StrPath

__all__ = [
    "PREFIX",
    "Analysis",
    "Cost",
    "Diagnostic",
    "Dim",
    "Function",
    "Graph",
    "Model",
    "Node",
    "OnnxOptError",
    "OnnxOptWarning",
    "Operator",
    "Pass",
    "Pattern",
    "Result",
    "Rewriter",
    "Signature",
    "StaleHandleError",
    "StrPath",
    "Target",
    "Value",
    "__version__",
    "alternative",
    "analysis",
    "debug",
    "load",
    "lowering",
    "model_pass",
    "optimize",
    "pattern",
]
