# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A check of a pipeline in which a pass redefines the model still finds, and blames, a fault on either side of it."""

from pathlib import Path

import numpy as np
from compressed import normal, rng, samples
from models import onnx_opt, saved

model = saved(
    "model", "g (float[N,3,8,8] x) => (float[N,64,6,6] y) { c = Conv(x, w) y = Abs(c) }", w=normal(64, 3, 3, 3)
)
Path("wrong.yaml").write_text("passes: [rewrite: {name: wrong, match: y = Abs(x), replace: y = Neg(x)}]")
WRONG, CHECK = "--pipeline=wrong.yaml", ["--check", "-o", "out.onnx"]
PREPROCESS = "--passes=preprocess: {type: uint8, layout: NHWC, divide: 255}"

for step in [
    PREPROCESS,
    "--passes=postprocess: {softmax: true}",
    "--passes=set-weights: {w: 1}",
    "--passes=fix-dims: {shapes: {x: [N, 3, 9, 9]}}",
]:
    for steps in [(WRONG, step), (step, WRONG)]:
        said = onnx_opt(model, *steps, "--pipeline=shrink", *CHECK, status=2)
        assert "'wrong' in the pass 'rewrite'" in said and not Path("out.onnx").exists(), said

# The loss is told, wherever it arises.
for steps in [("--pipeline=w8", PREPROCESS), (PREPROCESS, "--pipeline=w8")]:
    assert "close results" in onnx_opt(model, *steps, *CHECK)
    onnx_opt(model, *steps, *CHECK, "--min-snr=90", status=2)

# Samples serve the stages that they fit.
floats = samples(lambda: {"x": normal(1, 3, 8, 8)}, 4, "floats")
camera = samples(lambda: {"x": rng.integers(0, 256, (1, 8, 8, 3), np.uint8)}, 5, "camera")
assert "same results in 5 runs" in onnx_opt(model, PREPROCESS, *CHECK, camera)
said = onnx_opt(model, "--pipeline=int8", PREPROCESS, *CHECK, floats)
assert "close results in 4 runs" in said and "do not fit the model after preprocess" in said, said
assert "but the model takes uint8[N,8,8,3]" in onnx_opt(model, PREPROCESS, *CHECK, floats, status=1)

# The check changes nothing.
onnx_opt(model, PREPROCESS, "--pipeline=shrink", "-o", "plain.onnx")
assert "against the model as preprocess left it" in onnx_opt(model, PREPROCESS, "--pipeline=shrink", *CHECK, "--bench")
assert Path("plain.onnx").read_bytes() == Path("out.onnx").read_bytes()
