"""Large weights: across storage fields, with a difference only at the end, and transposed."""

import agree
import numpy as np
import pytest
from models import model_of, optimized
from onnx import TensorProto, helper, numpy_helper
from seeded import rng


@pytest.mark.parametrize(
    ("passes", "left"),
    [
        ("dedup-weights", ["raw", "nearly", "flipped", "reshaped", "raw_ints"]),
        ("dedup-weights: {transposed: true}", ["raw", "nearly", "reshaped", "raw_ints"]),
    ],
)
def test_only_equal_weights_are_merged(passes, left):
    matrix = rng.standard_normal((64, 48), dtype=np.float32)
    nearly = matrix.copy()
    nearly[-1, -2] += 1
    table = rng.integers(-5, 1 << 40, 2000)
    weights = [
        numpy_helper.from_array(matrix, "raw"),
        helper.make_tensor("typed", TensorProto.FLOAT, matrix.shape, matrix.ravel()),
        numpy_helper.from_array(nearly, "nearly"),
        numpy_helper.from_array(matrix.T.copy(), "flipped"),
        numpy_helper.from_array(matrix.reshape(48, 64), "reshaped"),
        numpy_helper.from_array(table, "raw_ints"),
        helper.make_tensor("varints", TensorProto.INT64, table.shape, table),
    ]
    model = model_of(
        """g (float[64,48] x, float[48,64] z) => (float[64,48] a, float[48,64] b, int64[2000] c)
        { a = Sum(x, raw, typed, nearly) b = Sum(z, flipped, reshaped) c = Add(raw_ints, varints) }""",
        weights,
    )
    result = optimized(model, "large", "-p", passes)
    assert [tensor.name for tensor in result.graph.initializer] == left
    agree.assert_agree(model, result)
