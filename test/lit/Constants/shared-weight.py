# RUN: %python %s %t
"""A shared weight is folded only when all its readers can be, so that it is not stored twice."""

import sys

import agree
import numpy as np
from models import model_of, optimized
from onnx import numpy_helper

weight = numpy_helper.from_array(np.random.default_rng(0).standard_normal((400, 400), dtype=np.float32), "w")
for body, left in [
    ("t = Transpose(w) a = MatMul(x, t) b = MatMul(x, w)", ["Transpose", "MatMul", "MatMul"]),
    ("u = Slice(w, o, h, i) v = Slice(w, h, e, i) a = MatMul(x, u) b = MatMul(x, v)", ["MatMul", "MatMul"]),
]:
    bounds = "int64[1] o = {0}, int64[1] h = {200}, int64[1] e = {400}, int64[1] i = {1}"
    model = model_of(f"g (float[2,400] x) => (float[2,?] a, float[2,?] b) <{bounds}> {{ {body} }}", [weight])
    result = optimized(model, sys.argv[1], "-p", "constant-fold")
    assert [node.op_type for node in result.graph.node] == left
    assert result.ByteSize() <= model.ByteSize() + 100
    agree.assert_agree(model, result)
