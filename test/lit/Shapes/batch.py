# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root/examples/attention-block.onnxtxt
"""A block that was frozen at batch 1 and shrunk takes any batch again, and gives each sample its old results."""

import sys

import agree
import numpy as np
from models import model_of, onnx_opt, optimized

onnx_opt(sys.argv[1], "-p", "fix-dims: {dims: {batch: 1}, default: 5}", "--pipeline=shrink", "-o", "frozen.onnx")
frozen = agree.onnx.load("frozen.onnx")
(x,) = frozen.graph.input
rest = [dim.dim_value for dim in x.type.tensor_type.shape.dim[1:]]
samples = np.random.default_rng(0).standard_normal((4, *rest), np.float32)
wanted = np.concatenate([agree.session(frozen).run(None, {x.name: each[None]})[0] for each in samples])
for batch in ("batch", 4):
    result = optimized(frozen, "thawed", f"--input-shape={x.name}:{batch},{','.join(map(str, rest))}")
    agree.check(result)
    agree.assert_close(wanted, agree.session(result).run(None, {x.name: samples})[0])

# The check notices when samples leak into each other, and cannot compare another kind of change without a repair.
agree.onnx.save(model_of("g (float[1,4] x) => (y) { y = Softmax<axis = 0>(x) }"), "mixing.onnx")
said = onnx_opt("mixing.onnx", "-p", "fix-dims: {shapes: {x: [3, 4]}, repair: false}", "--check", status=2)
assert "'y' differs" in said, said
assert "which the original does not take" in onnx_opt(
    "mixing.onnx", "-p", "fix-dims: {shapes: {x: [1, 9]}, repair: false}", "--check", status=3
)
