"""The cost by layer, and the peak memory."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from models import onnx_opt, reported, saved


@pytest.fixture
def model():
    graph = "g (float[N,L,4] x) => (float[N,L,2] y) { wide = MatMul(x, up) r = Relu(wide) y = MatMul(r, down) }"
    return saved("model", graph, up=np.ones((4, 8), np.float32), down=np.ones((8, 2), np.float32))


def test_info_lists_the_dearest_layer_first_and_says_for_which_sizes(model):
    said = subprocess.check_output(["onnx-opt", "--info", model], text=True)
    assert "8.0 KiB besides the weights, at Relu" in said and "x:1,128,4" in said
    assert said.split("cost by layer:")[1].splitlines()[1].split()[:2] == ["MatMul", "wide"]


def test_the_reports_have_them_too(model):
    cost = reported(model, "--input-shape=x:1,2,4", "-o", "out.onnx")[0]["after"]["cost"]
    assert (cost["multiply_adds"], cost["peak_bytes"]) == (96, 128)
    assert {layer["name"]: layer["bytes_moved"] for layer in cost["layers"]} == {"wide": 224, "r": 128, "y": 144}
    onnx_opt(model, "-o", "out.onnx", "--report=report.html")
    assert "Cost by layer" in Path("report.html").read_text()


def test_a_shape_may_follow_from_the_default_of_an_input():
    graph = "g (float[6] x, int64[2] shape) => (y) { r = Reshape(x, shape) y = MatMul(r, w) }"
    model = saved("model", graph, shape=np.array([2, 3]), w=np.ones((3, 5), np.float32))
    assert reported(model, "-o", "out.onnx")[0]["after"]["cost"]["multiply_adds"] == 30


def test_a_size_that_depends_on_the_data_is_not_guessed():
    model = saved("model", "g (float[6] x) => (y) { y = NonZero(x) }")
    cost = reported(model, "-o", "out.onnx")[0]["after"]["cost"]
    assert (cost["peak_bytes"], cost["has_all_sizes"]) == (24, False)
