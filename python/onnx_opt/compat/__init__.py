"""Stand-ins for onnxsim.simplify and onnxslim.slim, so that a script has to change only its import."""

from onnx_opt.compat._common import UnsupportedArgumentError
from onnx_opt.compat._onnxsim import simplify
from onnx_opt.compat._onnxslim import slim

__all__ = ["UnsupportedArgumentError", "simplify", "slim"]
