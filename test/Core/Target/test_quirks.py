"""Each target avoids its own runtime's bugs, and no others."""

import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt, optimized
from places import ROOT

PADS = onnx.numpy_helper.from_array(np.array([0, 0, 0, 1, 0, 0, 1, 0]), "pads")
POOL = "g (float[1,2,6,6] x) => (y) { p = Pad(x, pads) y = AveragePool<kernel_shape = [3, 3]>(p) }"
SHUFFLE = """g (float[1,6,3,3] x, float[2,6,1,1] w) => (y)
    <int64[5] groups = {1, 2, 3, 3, 3}, int64[4] back = {1, 6, 3, 3}> {
    a = Reshape(x, groups) t = Transpose<perm = [0, 2, 1, 3, 4]>(a) b = Reshape(t, back) y = Conv(b, w) }"""


def operators(model, target):
    result = optimized(model, "model", "--pipeline=shrink", *([f"--target={target}"] if target else []))
    return [node.op_type for node in result.graph.node]


@pytest.mark.parametrize(("target", "keeps_pad"), [("", True), ("onnxruntime", True), ("openvino", False)])
def test_a_bug_of_onnx_runtime(target, keeps_pad):
    assert ("Pad" in operators(model_of(POOL, [PADS], opset=19), target)) == keeps_pad


@pytest.mark.parametrize(("target", "gathers"), [("", False), ("onnxruntime", True), ("openvino", False)])
def test_a_bug_of_openvino(target, gathers):
    assert ("Gather" in operators(model_of(SHUFFLE), target)) == gathers


@pytest.mark.parametrize("profile", sorted((ROOT / "targets").glob("*.yaml")), ids=lambda path: path.stem)
def test_a_built_in_profile_passes_the_checks_that_a_users_gets(profile):
    assert "error" not in onnx_opt(f"--target={profile}", "--print-pipeline")
