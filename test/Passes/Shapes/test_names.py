"""Axes of one name need not be equal, and "None" is no name at all."""

import numpy as np
import onnx
import pytest
from compressed import build
from edited import edit, refuses
from seeded import normal

LENGTHS = "g (float[{0}] a, float[{0}] b) => (int64[1] y{1}) {{ s = Shape(a) t = Shape(b) y = Sub(s, t) {2} }}"


def test_lengths_of_two_inputs_are_their_own():
    assert edit(build(LENGTHS.format("n", "", "")), "include: shrink")(a=normal(5), b=normal(3))["y"] == 2


def test_lengths_that_a_node_ties_are_equal():
    assert "Sub" not in edit(build(LENGTHS.format("n", ", float z", "z = MatMul(a, b)")), "include: shrink").ops


def test_size_for_any_length_goes_to_no_other_input():
    assert (
        edit(build(LENGTHS.format("None", "", "")), "fix-dims: {shapes: {a: [5]}}")(a=normal(5), b=normal(3))["y"] == 2
    )


def test_output_gets_no_size_by_its_name():
    model = build("g (float[n] x, bool[n] c) => (float[n] y) { y = Compress(x, c) }")
    assert edit(model, "fix-dims: {shapes: {x: [5]}}").ports == ["x: FLOAT, 5", "c: BOOL, 5", "y: FLOAT, n"]


@pytest.mark.parametrize("name", ["None", "n"])
def test_merging_ties_no_lengths(name):
    onnx.save(build(LENGTHS.format(name, "", "")), "other.onnx")
    ours = build(f"g (float[5] x, float[{name}] z) => (float[5] a, float[{name}] w) {{ a = Neg(x) w = Neg(z) }}")
    assert edit(ours, "merge-models: other.onnx", "--pipeline=shrink")(x=normal(5), z=normal(1), b=normal(3))["y"] == 2


def test_samples_do_not_share_their_noise():
    noisy = build("g (float[1,8] x) => (float[1,8] y) { n = RandomNormal<shape = [1, 8]>() y = Add(x, n) }")
    refuses(noisy, "fix-dims: {shapes: {x: [batch, 8]}}", "the same random numbers")


def test_classical_model_takes_a_batch_without_a_loop():
    model = build("""g (float[1,2] x) => (int64[1] y, float[1,2] p)
        { s = ai.onnx.ml.Scaler<offset = [1.0], scale = [2.0]>(x)
        y, p = ai.onnx.ml.LinearClassifier<coefficients = [1.0, 2.0, 2.0, 1.0], intercepts = [0.0, 0.0],
        classlabels_ints = [0, 1]>(s) }""")
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    assert "Loop" not in edit(model, "fix-dims: {shapes: {x: [batch, 2]}}").ops


def test_default_that_holds_the_batch_is_repaired():
    model = build("g (float[1,2,2] x, int64[2] to) => (float[1,4] y) { y = Reshape(x, to) }", to=np.int64([1, 4]))
    assert edit(model, "fix-dims: {shapes: {x: [batch, 2, 2]}}")(x=normal(3, 2, 2))["y"].shape == (3, 4)
