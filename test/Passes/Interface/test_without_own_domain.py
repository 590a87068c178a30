"""A step that needs ONNX's own operators imports them into a model that has only classical ones."""

import numpy as np
import onnx
import pytest
from edited import edit, results
from numpy.testing import assert_allclose
from seeded import normal


@pytest.fixture
def model():
    return onnx.parser.parse_model("""
        <ir_version: 3, opset_import: ["ai.onnx.ml": 1]>
        g (float[1,3] x) => (float[1,3] y) {
          scaled = ai.onnx.ml.Scaler<scale = [2.0], offset = [1.0]>(x)
          y = ai.onnx.ml.FeatureVectorizer<inputdimensions = [3]>(scaled)
        }""")


def test_batch_is_repaired(model):
    x = normal(4, 3)
    wanted = np.concatenate([results(model, x=sample[None])["y"] for sample in x])
    assert_allclose(edit(model, "fix-dims: {shapes: {x: [batch, 3]}}")(x=x)["y"], wanted)


def test_input_is_transposed(model):
    x = normal(1, 3)
    assert_allclose(edit(model, "transpose-io: {inputs: {x: [1, 0]}}")(x=x.T)["y"], results(model, x=x)["y"])
