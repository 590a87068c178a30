# RUN: %python %s %t
"""A scale is not folded into a weight that another node reads, which would store it twice."""

import sys

import numpy as np
from models import model_of, optimized
from onnx import numpy_helper

weight = numpy_helper.from_array(np.random.default_rng(0).standard_normal((64, 64, 1), dtype=np.float32), "w")
model = model_of(
    """g (float[1,64,2] x) => (float[1,64,2] y) <float k = {3}>
    { a = Conv(x, w) r = Tanh(a) b = Conv(r, w) y = Mul(b, k) }""",
    [weight],
)
assert optimized(model, sys.argv[1], "-p", "simplify") == model
