"""The search keeps its budget on inputs that it has not seen, spends it where it gains the most, and can be
repeated."""

import json
import sys
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import pytest
from compressed import build, compress, samples
from models import onnx_opt, reported
from places import ROOT
from seeded import normal


@pytest.fixture
def model():
    """The outputs hardly depend on the layer 'dull'."""
    return build(
        """g (float[N,128] x) => (float[N,64] y) <float faint = {0.02}> {
        [touchy] a = MatMul(x, w) [dull] b = MatMul(x, v) s = Tanh(b) f = Mul(s, faint) t = Tanh(a) c = Add(t, f)
        [head] y = MatMul(c, u) }""",
        w=normal(128, 256, scale=0.1),
        v=normal(128, 256, scale=0.1),
        u=normal(256, 64, scale=0.2),
    )


@pytest.fixture
def search(model):
    return ["--pipeline=compress", "--target=onnxruntime", samples(lambda: {"x": normal(64, 128)})]


@pytest.fixture
def unseen(search):
    return {"x": normal(512, 128)}


def test_tighter_budget_is_kept_with_more_bytes(model, search, unseen):
    sizes = []
    for snr in [10, 30, 55]:
        run = compress(model, *search, f"--min-snr={snr}")
        assert run.snr(unseen) > snr - 0.5, (snr, run.fates)
        sizes.append(run.size)
    assert sizes[0] < 0.16 < sizes[1] < 0.26 < sizes[2] < 0.8, sizes


def test_bits_go_where_they_gain_the_most_and_the_choices_can_be_repeated(model, search):
    run = compress(model, *search, "--min-snr=30", "--save-pipeline=chosen.yaml", "--report=page.html")
    assert run.fates["dull"].startswith("w4") and run.fates["touchy"].startswith("w8"), run.fates
    assert "budget kept" in run.said and "4 held-out samples" in run.said, run.said
    jsonschema.validate(run.report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    curve = run.report["compression"]["search"]["curve"]
    (chosen,) = [point for point in curve if point["chosen"]]
    assert chosen["keeps_budget"] and not curve[0]["keeps_budget"] and curve[0]["bytes"] < chosen["bytes"]
    assert "touchy" in (page := Path("page.html").read_text()) and run.fates["dull"].split("/")[0] in page

    report, _ = reported("in.onnx", "--pipeline=chosen.yaml", "-o", "again.onnx")
    assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes() and not report["compression"]["search"]


@pytest.mark.parametrize("limit", ["--max-kl=0.002", "--min-cosine=0.999", "--min-top1=0.9"])
def test_each_measure_can_be_the_budget(model, search, limit):
    assert compress(model, *search, limit, "--check").size < 0.3


def test_search_for_speed_keeps_the_budget_and_can_be_repeated(model, search, unseen):
    """Which format is fastest depends on the machine."""
    run = compress(model, *search, "--min-snr=25", "--set=compress.goal=speed", "--save-pipeline=fast.yaml")
    assert run.snr(unseen) > 24.5
    onnx_opt("in.onnx", "--pipeline=fast.yaml", "-o", "again.onnx")
    assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes()


@pytest.mark.parametrize("flags", [["--min-snr=200"], ["--min-snr=40", "--set=compress.formats=[w4, w4/128]"]], ids=str)
def test_budget_that_cannot_be_kept_writes_nothing(model, search, flags):
    onnx.save(model, "in.onnx")
    report, said = reported("in.onnx", "-o", "missed.onnx", *search, *flags, status=2)
    assert "no choice of formats keeps the budget" in said and "the closest has signal-to-noise ratio" in said, said
    assert not report["compression"]["search"]["keeps_budget"] and not Path("missed.onnx").exists()


def test_layer_that_the_samples_never_reach_keeps_8_bits():
    branches = build(
        """g (float[N,128] x, bool c) => (float[N,64] y) { y = If(c) <
        then_branch = t () => (float[N,64] a) { a = MatMul(x, w) }, else_branch = e () => (float[N,64] b) {
        b = MatMul(x, v) }> }""",
        w=normal(128, 64),
        v=normal(128, 64),
    )
    given = samples(lambda: {"x": normal(64, 128), "c": np.array(True)})
    fates = compress(branches, "--pipeline=compress", given, "--min-snr=10").fates
    assert fates["a"].startswith("w4") and fates["b"].startswith("w8"), fates


def test_search_for_speed_takes_no_choice_that_the_runtime_shows_to_be_slower(model, search):
    """This runtime is slow on whatever is quantized."""
    Path("slow.py").write_text(
        """import sys, time, numpy as np, onnxruntime as ort
model, inputs, outputs = sys.argv[1:]
session = ort.InferenceSession(model)
time.sleep(0.4 if b"uantizeLinear" in open(model, "rb").read() else 0)
np.savez(outputs, **dict(zip([each.name for each in session.get_outputs()], session.run(None, dict(np.load(inputs))))))
"""
    )
    flags = [*search, "--min-snr=10", "--set=compress.goal=speed", f"--runner={sys.executable} slow.py", "--no-check"]
    onnx.save(model, "in.onnx")
    said = onnx_opt("in.onnx", *flags, "--set=compress.formats=[int8]", status=1)
    assert "is slower than floats" in said, said
