"""A shared weight is not stored twice."""

import numpy as np
from models import model_of, optimized
from onnx import numpy_helper
from seeded import rng


def test_scale_is_not_folded_into_a_weight_that_another_node_reads():
    weight = numpy_helper.from_array(rng.standard_normal((64, 64, 1), dtype=np.float32), "w")
    model = model_of(
        """g (float[1,64,2] x) => (float[1,64,2] y) <float k = {3}>
        { a = Conv(x, w) r = Tanh(a) b = Conv(r, w) y = Mul(b, k) }""",
        [weight],
    )
    assert optimized(model, "shared", "-p", "simplify") == model
