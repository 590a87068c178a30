"""`tune` keeps what is faster, and only that. The plugin's forms differ far more than noise does."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import pytest
from compressed import samples
from models import onnx_opt, reported, saved
from places import BUILD, ROOT
from seeded import normal

PLUGIN = f"--load-pass-plugin={BUILD}/lib/libDetours.so"


@pytest.fixture
def model():
    """Each Einsum takes a whole product for its diagonal."""
    layer = 'p{n} = MatMul({x}, w) {y} = Einsum<equation="ii->i">(p{n}) '
    nodes = layer.format(n=1, x="x", y="a") + "z = Add(x, a) " + layer.format(n=2, x="z", y="y")
    return saved("in", f"g (float[512,512] x) => (float[512] y) {{ {nodes} }}", w=normal(512, 512, scale=0.05))


def tuned(model, alternatives, *flags):
    """On one thread, since several that wait for each other lose any race on a busy machine."""
    passes = f"tune: {{alternatives: {alternatives}}}"
    return reported(model, PLUGIN, "--threads=1", "-p", passes, "-o", "out.onnx", *flags)


def test_faster_form_is_kept_and_replayed(model):
    report, said = tuned(model, "[test.long-way, test.diagonal]", "--save-pipeline=saved.yaml", "--remarks")
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert [(each["alternative"], each["sites"]) for each in report["tuning"]] == [("test.diagonal", 2)]
    assert "by test.diagonal at 2 sites" in said and report["bench"]
    again, _ = reported(model, "--pipeline=saved.yaml", "-o", "again.onnx")
    assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes() and not again["tuning"]


def test_slower_form_is_not_taken(model):
    report, said = tuned(model, "test.long-way", "--remarks")
    assert "no faster form is taken: none won at 2 sites" in said and not report["patterns"]
    # The two sites are equal, so only one races.
    assert said.count("Einsum '") == 1 and "test.long-way takes" in said


def test_form_that_the_check_refuses_gives_way_to_the_next(model):
    report, said = tuned(model, "[test.diagonal, test.diagonal-roughly]")
    assert set(report["patterns"]) & {"test.diagonal", "test.diagonal-roughly"} == {"test.diagonal"}, said
    for name in ("test.diagonal-roughly", "test.diagonal-nearly"):
        report, said = tuned(model, name)
        assert "not exact enough" in said and not report["patterns"], name


def test_random_model_is_held_to_the_errors_of_its_windows():
    nodes = """p = MatMul(x, w) d = Einsum<equation="ii->i">(p) e = MatMul(d, w) f = MatMul(e, w)
        n = RandomNormalLike(f) y = Add(f, n)"""
    model = saved("in", f"g (float[512,512] x) => (float[512] y) {{ {nodes} }}", w=normal(512, 512, scale=0.05))
    report, _ = tuned(model, "[test.diagonal, test.diagonal-roughly]")
    assert [each["alternative"] for each in report["tuning"]] == ["test.diagonal"]


def test_form_that_grows_the_file_is_not_taken(model):
    report, said = tuned(model, "test.diagonal-padded", "--remarks")
    assert "would grow by more than a tenth" in said and not report["patterns"]


def test_time_limit_ends_the_races(model):
    report, said = tuned(model, "test.diagonal", "--set=tune.seconds=1e-9")
    assert "the time ran out" in said and not report["patterns"]


def test_it_needs_the_runtime_of_the_target(model):
    said = onnx_opt(model, PLUGIN, "--target=tensorrt", "-p", "tune: {alternatives: test.diagonal}", status=1)
    assert "needs the target's runtime" in said


def test_saved_choice_for_another_model_is_an_error(model):
    assert "'winograd-4' does not apply at 'y'" in onnx_opt(model, "-p", "tune: {choices: {y: winograd-4}}", status=1)
    assert "did you mean 'winograd-4'" in onnx_opt(model, "-p", "tune: {choices: {y: winograd4}}", status=1)


def test_neighbours_keep_their_layout():
    graph = """g (float[N,32,H,W] x) => (float[N,32,H,W] y) {
        a = Conv<pads=[1,1,1,1]>(x, w) r = Relu(a) b = Conv<pads=[1,1,1,1]>(r, w) y = Add(b, r) }"""
    onnx_opt(
        saved("in", graph, w=normal(32, 32, 3, 3, scale=0.06)),
        "-p",
        "tune: {choices: {a: winograd-4, b: conv-by-matmul}}",
        "-o",
        "out.onnx",
    )
    nodes = onnx.load("out.onnx").graph.node
    perms = [list(node.attribute[0].ints) for node in nodes if node.op_type == "Transpose"]
    assert perms.count([0, 3, 1, 2]) == 1 and not [node for node in nodes if node.op_type == "Conv"]


@pytest.mark.parametrize("target", ["onnxruntime", "openvino"])
def test_preset_keeps_the_interface_the_size_and_the_results(target):
    graph = """g (float[N,64,H,W] x) => (float[N,64,H,W] y) {
        a = Conv<pads=[1,1,1,1]>(x, w) r = Relu(a) y = Conv<pads=[1,1,1,1]>(r, v) }"""
    model = saved("in", graph, w=normal(64, 64, 3, 3, scale=0.04), v=normal(64, 64, 3, 3, scale=0.04))
    flag = samples(lambda: {"x": normal(1, 64, 24, 24).astype(np.float32)}, count=2)
    report, _ = reported(model, f"--target={target}", "--pipeline=speed", flag, "--check", "-o", "out.onnx")
    assert not report["interface_changes"] and report["after"]["bytes"] <= 1.1 * report["before"]["bytes"]
