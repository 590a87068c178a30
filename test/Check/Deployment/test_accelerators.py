"""Small models run in the runtimes for browsers, phones and NPUs, and the summary says what stays on the CPU."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml
from models import onnx_opt, reported, saved
from places import ACCELERATORS, python_for, without_sanitizers
from seeded import normal

PYTHON = f"--runtime-python={sys.executable}"

MODELS = {
    "a shuffled network": (
        """g (float[1,8,6,6] x) => (float[1,4] y) <int64[5] groups = {1, 2, 4, 6, 6}, int64[4] back = {1, 8, 6, 6}> {
        a = Reshape(x, groups) t = Transpose<perm = [0, 2, 1, 3, 4]>(a) b = Reshape(t, back) c = Conv(b, w)
        h = Mish(c) p = GlobalAveragePool(h) f = Flatten(p) y = LogSoftmax(f) }""",
        {"w": (4, 8, 3, 3)},
    ),
    "an encoder with a guard": (
        """g (int64[1,5] input_ids, int64[1,5] attention_mask) => (float[1,5,8] y)
        <float zero = {0}, float low = {-inf}, int64[1] one = {1}> { e = Gather(table, input_ids)
        n = LayerNormalization(e, gain) k = Transpose<perm = [0, 2, 1]>(n) p = MatMul(n, k)
        u = Unsqueeze(attention_mask, one) c = Cast<to = 9>(u) b = Where(c, zero, low) s = Add(p, b) w = Softmax(s)
        bad = IsNaN(w) safe = Where(bad, zero, w) y = MatMul(safe, e) }""",
        {"table": (20, 8), "gain": (8,)},
    ),
}


@pytest.mark.parametrize("title", MODELS)
@pytest.mark.parametrize("name", ACCELERATORS)
def test_the_whole_model_runs_there(name, title):
    text, shapes = MODELS[title]
    source = saved("in", text, **{key: normal(*shape, scale=0.3) for key, shape in shapes.items()})
    flags = [f"--target={name}", f"--runtime-python={python_for(name)}", "--pipeline=shrink", "-o", "out.onnx"]
    if name == "litert" and "-inf" in text:
        assert "was -inf, and became -3.4" in onnx_opt(source, *flags, status=1)
        return
    report, said = reported(source, *flags)
    assert report["deployment"]["outcome"] == "agrees"
    assert name not in ("webgpu", "qnn") or "no node stays on the CPU" in said


@pytest.fixture
def with_leftovers():
    return saved(
        "in",
        """g (float[n,2,2] x) => (float[n] y) <int64[1] any = {-1}> { r = Relu(x) d = Det(r) s = Shape<end = 1>(x)
        t = Mul(s, any) u = Neg(t) e = Expand(d, u) y = Tanh(e) }""",
    )


@pytest.mark.parametrize("flag", [pytest.param(PYTHON, marks=without_sanitizers), "--no-check"])
def test_the_summary_says_what_stays_on_the_cpu_and_why(with_leftovers, flag):
    report, said = reported(with_leftovers, "--target=webgpu", flag, "-o", "out.onnx")
    assert "on the CPU, in 1 piece: " in said and "WebGPU lacks Det (1)" in said
    assert {each["reason"] for each in report["placement"]["reasons"]} <= {"WebGPU lacks Det", "arithmetic on shapes"}


@without_sanitizers
def test_a_node_that_goes_to_the_cpu_unexpectedly_is_written_another_way():
    Path("gpu.yaml").write_text("{extends: webgpu, backend: webgpu, operators: {Softsign: true}}")
    source = saved("in", "g (float[2,3] x) => (float[2,3] y) { r = Tanh(x) s = Softsign(r) y = Exp(s) }")
    said = onnx_opt(source, "--target=gpu.yaml", PYTHON, "--save-target=gpu.yaml", "-o", "out.onnx")
    assert "no node stays on the CPU" in said and "doing without Softsign" in said
    assert yaml.safe_load(Path("gpu.yaml").read_text())["operators"]["Softsign"] is not True


@pytest.mark.parametrize("entry", ["{fails: true}", "{fails: [{rank: 3}]}"])
def test_what_an_accelerator_fails_on_is_not_left_to_it(with_leftovers, entry):
    Path("gpu.yaml").write_text(f"{{extends: generic, falls-back-to-cpu: true, operators: {{Det: {entry}}}}}")
    assert "1 node cannot be made to run" in onnx_opt(with_leftovers, "--target=gpu.yaml", status=1)
    onnx_opt(with_leftovers, "--target=gpu.yaml", "-p", "partition", "-o", "out.onnx")
    assert any(function.name.endswith("_cpu") for function in onnx.load("out.onnx").functions)


@pytest.mark.parametrize(
    "profile",
    [
        "{extends: generic, operators: {Conv: {types: [int8]}}}",
        "{extends: generic, operators: {Conv: {types: {0: [uint8], 1: [int8], 2: [int32]}}}}",
        "{extends: qnn, backend: none}",
    ],
)
def test_int8_makes_the_groups_that_a_profile_takes(profile):
    Path("npu.yaml").write_text(profile)
    Path("samples").mkdir()
    for index in range(8):
        np.savez(f"samples/{index}.npz", x=normal(1, 16, 4, 4))
    source = saved(
        "in", "g (float[1,16,4,4] x) => (float[1,16,4,4] y) { c = Conv(x, w) y = Tanh(c) }", w=normal(16, 16, 1, 1)
    )
    said = onnx_opt(source, "--target=npu.yaml", "--pipeline=int8", "--samples=samples", "-o", "out.onnx")
    assert "stays on the CPU:" not in said
    # Qualcomm's wants the Tanh on integers too.
    pairs = [node.op_type for node in onnx.load("out.onnx").graph.node].count("QuantizeLinear")
    assert pairs == (3 if "qnn" in profile else 2)


def test_labels_that_became_floats_are_checked():
    Path("npu.yaml").write_text("{extends: generic, types: [float]}")
    source = saved("in", "g (float[4,5] x) => (int64[4,1] y) { y = ArgMax<axis = 1>(x) }")
    assert "same results" in onnx_opt(source, "--target=npu.yaml", "--check", "-o", "out.onnx")


def test_a_node_that_fails_is_lowered_even_to_nodes_for_the_cpu():
    Path("npu.yaml").write_text(
        "{extends: generic, falls-back-to-cpu: true, operators: {Softsign: {fails: true}, Div: false}}"
    )
    source = saved("in", "g (float[4] x) => (float[4] y) { y = Softsign(x) }")
    assert "npu lacks Div (1)" in onnx_opt(source, "--target=npu.yaml", "--pipeline=shrink", "-o", "out.onnx")
