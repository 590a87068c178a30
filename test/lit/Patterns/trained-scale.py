# RUN: %python %s %t
"""In front of a Round, a factor moves into a trained layer, but not into one whose sums are exact."""

import sys

import numpy as np
from models import model_of, optimized
from onnx import numpy_helper

trained = np.random.default_rng(0).standard_normal((32, 4), np.float32)
for weight, expected in (trained, ["MatMul", "Round"]), (np.round(trained * 4) / 4, ["MatMul", "Mul", "Round"]):
    graph = "g (float[N,32] x) => (y) <float f = {0.1}> { h = MatMul(x, w) s = Mul(h, f) y = Round(s) }"
    result = optimized(model_of(graph, [numpy_helper.from_array(weight, "w")]), sys.argv[1], "--pipeline=shrink")
    assert [node.op_type for node in result.graph.node] == expected
