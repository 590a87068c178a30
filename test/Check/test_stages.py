"""A check of a pipeline in which a pass redefines the model still finds, and blames, a fault on either side of it."""

from pathlib import Path

import numpy as np
import pytest
from compressed import samples
from models import onnx_opt, saved
from seeded import normal, rng

WRONG, CHECK = "--pipeline=wrong.yaml", ["--check", "-o", "out.onnx"]
PREPROCESS = "--passes=preprocess: {type: uint8, layout: NHWC, divide: 255}"


@pytest.fixture
def model():
    graph = "g (float[N,3,8,8] x) => (float[N,64,6,6] y) { c = Conv(x, w) y = Abs(c) }"
    return saved("model", graph, w=normal(64, 3, 3, 3))


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize(
    "step",
    [
        PREPROCESS,
        "--passes=postprocess: {sigmoid: true}",
        "--passes=set-weights: {w: 1}",
        "--passes=fix-dims: {shapes: {x: [N, 3, 9, 9]}}",
    ],
)
def test_fault_is_blamed(model, step, side):
    Path("wrong.yaml").write_text("passes: [rewrite: {name: wrong, match: y = Abs(x), replace: y = Neg(x)}]")
    steps = (WRONG, step) if side == "before" else (step, WRONG)
    said = onnx_opt(model, *steps, "--pipeline=shrink", *CHECK, status=2)
    assert "'wrong' in the pass 'rewrite'" in said and not Path("out.onnx").exists(), said


@pytest.mark.parametrize(
    "steps", [("--pipeline=w8", PREPROCESS), (PREPROCESS, "--pipeline=w8")], ids=["before", "after"]
)
def test_loss_is_told_wherever_it_arises(model, steps):
    assert "close results" in onnx_opt(model, *steps, *CHECK)
    onnx_opt(model, *steps, *CHECK, "--min-snr=90", status=2)


def test_samples_serve_the_stages_that_they_fit(model):
    floats = samples(lambda: {"x": normal(1, 3, 8, 8)}, 4, "floats")
    camera = samples(lambda: {"x": rng.integers(0, 256, (1, 8, 8, 3), np.uint8)}, 5, "camera")
    assert "same results in 5 runs" in onnx_opt(model, PREPROCESS, *CHECK, camera)
    said = onnx_opt(model, "--pipeline=int8", PREPROCESS, *CHECK, floats)
    assert "close results in 1 run" in said and "do not fit the model after preprocess" in said, said
    assert "but the model takes uint8[N,8,8,3]" in onnx_opt(model, PREPROCESS, *CHECK, floats, status=1)


def test_check_changes_nothing(model):
    onnx_opt(model, PREPROCESS, "--pipeline=shrink", "-o", "plain.onnx")
    said = onnx_opt(model, PREPROCESS, "--pipeline=shrink", *CHECK, "--bench")
    assert "against the model as preprocess left it" in said
    assert Path("plain.onnx").read_bytes() == Path("out.onnx").read_bytes()
