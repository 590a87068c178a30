"""A shared weight is not stored twice."""

import agree
import numpy as np
import pytest
from models import model_of, optimized
from onnx import numpy_helper
from seeded import rng


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Transpose(w) a = MatMul(x, t) b = MatMul(x, w)", ["Transpose", "MatMul", "MatMul"]),
        ("u = Slice(w, o, h, i) v = Slice(w, h, e, i) a = MatMul(x, u) b = MatMul(x, v)", ["MatMul", "MatMul"]),
    ],
)
def test_weight_is_folded_only_when_all_its_readers_can_be(body, left):
    weight = numpy_helper.from_array(rng.standard_normal((400, 400), dtype=np.float32), "w")
    bounds = "int64[1] o = {0}, int64[1] h = {200}, int64[1] e = {400}, int64[1] i = {1}"
    model = model_of(f"g (float[2,400] x) => (float[2,?] a, float[2,?] b) <{bounds}> {{ {body} }}", [weight])
    result = optimized(model, "shared", "-p", "constant-fold")
    assert [node.op_type for node in result.graph.node] == left
    assert result.ByteSize() <= model.ByteSize() + 100
    agree.assert_agree(model, result)
