from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_opt import OnnxOptError, OnnxOptWarning, load, optimize
from onnx_opt.compat import UnsupportedArgumentError, _onnxsim, _onnxslim, simplify, slim
from support import BLOCK, operators, parse

TWO_OUTPUTS = """g (float[N,M] x) => (float[N,M] y, float[N,M] z) <float two = {2}> {
  four = Mul(two, two) same = Identity(x) y = Add(same, four) z = Relu(y)
}"""


def test_both_shrink():
    model, expected = optimize(BLOCK, None).model, optimize(BLOCK).model
    assert simplify(model, 2) == (expected, True)
    assert slim(model, model_check=True) == expected
    assert slim(BLOCK, "out.onnx") is None and onnx.load("out.onnx") == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "Add Relu"),
        ({"unused_output": ["z"]}, "Add"),
        ({"skip_constant_folding": True}, "Mul Add Relu"),
        ({"initializers_as_constants": False}, "Mul Add Relu"),
        ({"skipped_optimizers": ["eliminate_identity"]}, "Identity Add Relu"),
        ({"perform_optimization": False}, "Identity Add Relu"),
        ({"target_opset_version": "latest"}, "Add Relu"),
        ({"check_n": 1, "test_input_shapes": {None: [2, 3]}}, "Add Relu"),
        ({"check_n": 1, "input_data": {"x": np.eye(2, 3, dtype="f")}}, "Add Relu"),
    ],
)
def test_the_arguments_of_simplify(arguments, expected):
    result, is_same = simplify(parse(TWO_OUTPUTS), **arguments)
    assert is_same and operators(result) == expected.split()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"outputs": ["y"]}, "Add"),
        ({"inputs": ["y:fp32"], "outputs": ["z"]}, "Relu"),
        ({"skip_optimizations": ["constant_folding"]}, "Mul Add Relu"),
        ({"skip_optimizations": ["graph_fusion"]}, "Add Relu"),
        ({"model_check": True, "model_check_inputs": ["x:2,3"]}, "Add Relu"),
    ],
)
def test_the_arguments_of_slim(arguments, expected):
    assert operators(slim(parse(TWO_OUTPUTS), **arguments)) == expected.split()


def test_shapes_and_types():
    model = parse(TWO_OUTPUTS)
    assert load(simplify(model, overwrite_input_shapes={"x": [-1, 3]})[0]).value("y").type == "float[N,3]"
    assert load(slim(model, input_shapes=["x:2,-1"])).value("y").shape[0] == 2
    half = slim(model, dtype="fp16")
    assert load(half).value("x").dtype == np.float16
    assert load(slim(half, dtype="fp32")).value("x").dtype == np.float32


def test_every_name_of_theirs_is_known():
    model = parse(TWO_OUTPUTS)
    assert "Identity" in operators(simplify(model, skipped_optimizers=list(_onnxsim.OPTIMIZERS))[0])
    skipped = {"skip_optimizations": list(_onnxslim.OPTIMIZATIONS), "skip_fusion_patterns": list(_onnxslim.PATTERNS)}
    assert "Identity" in operators(slim(model, **skipped))


def test_a_failed_check_is_false():
    def spoil(model):
        model.graph.node[0].op_type = "Sub"

    with pytest.warns(OnnxOptWarning):
        result, is_same = simplify(parse(TWO_OUTPUTS), check_n=1, custom_rewriter=spoil)
    assert not is_same and operators(result)[0] == "Sub"


def test_slim_raises_if_its_check_cannot_run():
    model = parse("g (float[2] x) => (float[2] y) { same = Identity(x) y = acme.Op(same) }")
    with pytest.raises(OnnxOptError, match="acme"):
        slim(model, "out.onnx", model_check=True)
    assert not Path("out.onnx").exists()


@pytest.mark.parametrize("name", ["fuse_gelu", "fuse_rope", "eliminate_loop_with_const_trip_count"])
def test_the_optimizers_that_onnxsim_adds_can_be_skipped(name):
    assert operators(simplify(parse(TWO_OUTPUTS), skipped_optimizers=[name])[0]) == ["Add", "Relu"]


def test_what_cannot_be_honoured_says_what_to_use():
    with pytest.raises(UnsupportedArgumentError, match="profile; onnx_opt"):
        simplify(parse(TWO_OUTPUTS), profile="trace.json")
    with pytest.raises(UnsupportedArgumentError, match="--info"):
        slim(parse(TWO_OUTPUTS), inspect=True)
    with pytest.raises(UnsupportedArgumentError, match="leave it out"):
        slim(parse(TWO_OUTPUTS), colour=True)


def test_an_initializer_that_is_an_input_is_frozen():
    model = parse(TWO_OUTPUTS.replace("(float[N,M] x)", "(float[N,M] x, float two)"))
    assert operators(simplify(model, 1, input_shapes={"x": [-1, 3]})[0]) == operators(slim(model)) == ["Add", "Relu"]
    assert "Mul" in operators(simplify(model, mutable_initializer=True)[0])
