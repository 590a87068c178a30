"""A factor between a layer and a Round."""

import numpy as np
from models import model_of, optimized
from onnx import numpy_helper
from seeded import rng


def operators_left(weight):
    graph = "g (float[N,32] x) => (y) <float f = {0.1}> { h = MatMul(x, w) s = Mul(h, f) y = Round(s) }"
    result = optimized(model_of(graph, [numpy_helper.from_array(weight, "w")]), "layer", "--pipeline=shrink")
    return [node.op_type for node in result.graph.node]


def test_factor_moves_into_a_trained_layer():
    assert operators_left(rng.standard_normal((32, 4), np.float32)) == ["MatMul", "Round"]


def test_factor_stays_behind_a_layer_whose_sums_are_exact():
    quarters = np.round(rng.standard_normal((32, 4), np.float32) * 4) / 4
    assert operators_left(quarters) == ["MatMul", "Mul", "Round"]
