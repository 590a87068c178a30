"""A block that was frozen at batch 1 and shrunk takes any batch again, and gives each sample its old results."""

import agree
import numpy as np
import onnx
import pytest
from models import onnx_opt, optimized, saved
from places import ROOT
from seeded import rng


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    example, path = ROOT / "examples/attention-block.onnxtxt", tmp_path_factory.mktemp("frozen") / "frozen.onnx"
    onnx_opt(example, "-p", "fix-dims: {dims: {batch: 1}, default: 5}", "--pipeline=shrink", "-o", path)
    return onnx.load(path)


@pytest.fixture
def mixing():
    return saved("mixing", "g (float[1,4] x) => (y) { y = Softmax<axis = 0>(x) }")


@pytest.mark.parametrize("batch", ["batch", 4])
def test_each_sample_gets_its_old_results(frozen, batch):
    (x,) = frozen.graph.input
    rest = [dim.dim_value for dim in x.type.tensor_type.shape.dim[1:]]
    samples = rng.standard_normal((4, *rest), np.float32)
    wanted = np.concatenate([agree.session(frozen).run(None, {x.name: each[None]})[0] for each in samples])
    result = optimized(frozen, "thawed", f"--input-shape={x.name}:{batch},{','.join(map(str, rest))}")
    agree.check(result)
    agree.assert_close(wanted, agree.session(result).run(None, {x.name: samples})[0])


def test_check_notices_when_samples_leak_into_each_other(mixing):
    said = onnx_opt(mixing, "-p", "fix-dims: {shapes: {x: [3, 4]}, repair: false}", "--check", status=2)
    assert "'y' differs" in said, said


def test_check_cannot_compare_another_kind_of_change_without_a_repair(mixing):
    said = onnx_opt(mixing, "-p", "fix-dims: {shapes: {x: [1, 9]}, repair: false}", "--check", status=3)
    assert "which the original does not take" in said
