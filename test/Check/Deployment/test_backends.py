"""Where a result is tried, and what the summary says of that."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import onnx_opt, reported, saved
from npu import Npu, mistaking
from places import CPU_RUNTIMES, LIB, without_sanitizers
from runtimes import Runtime
from seeded import normal

PYTHON = f"--runtime-python={sys.executable}"


@pytest.fixture
def model():
    return saved("in", "g (float[n,64] x) => (float[n,64] y) { m = MatMul(x, w) y = Softplus(m) }", w=normal(64, 64))


@pytest.fixture
def bare_python(monkeypatch):
    """The first on the path. It has no packages."""
    script = Path("python3").absolute()
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=":")
    return script


@pytest.mark.parametrize("name", CPU_RUNTIMES)
def test_result_runs_in_each_runtime_at_several_sizes(model, name):
    report, said = reported(model, f"--target={name}", PYTHON, "--pipeline=shrink", "-o", "out.onnx")
    runtime = Runtime(name)
    assert f"runs in {runtime.title} {runtime.version}, and agrees" in said and report["deployment"]["runs"] > 1


@without_sanitizers
def test_a_symbol_of_an_output_does_not_get_into_a_float16_model():
    """tract cannot equate it with n + n, and its users can only take it off the outputs."""
    text = "g (float[n,64] x) => (float[total,64] y) { m = MatMul(x, w) y = Concat<axis = 0>(m, m) }"
    flags = ["--pipeline=fp16", "--target=tract", PYTHON, "-o", "out.onnx"]
    said = onnx_opt(saved("in", text, w=normal(64, 64)), *flags)
    assert "runs in tract" in said and "mended" not in said
    assert "total" not in str(onnx.load("out.onnx").graph.value_info)


def test_a_missing_runtime_is_named_with_its_package(model, bare_python):
    assert "not tried there: pip install openvino" in onnx_opt(model, "--target=openvino", "-o", "out.onnx")
    assert "runs in ONNX Runtime" in onnx_opt(model, "--target=onnxruntime", "-o", "out.onnx")
    said = onnx_opt(model, "--target=tract", f"--runtime-python={bare_python}", status=1)
    assert "tract does not start in" in said and "No module named" in said


def test_the_hosting_python_comes_before_the_path(model, bare_python, monkeypatch):
    monkeypatch.setenv("ONNX_OPT_HOST_PYTHON", sys.executable)
    assert "runs in tract" in onnx_opt(model, "--target=tract", "-o", "out.onnx")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--target=onnxruntime", PYTHON, "--provider=Acme"], "has no provider 'Acme', but "),
        (["--target=tensorrt", PYTHON], "names no backend"),
        ([PYTHON], "it needs a target"),
        (["--save-target=npu.yaml"], "it needs a target"),
        (["--runner=true", PYTHON], "takes the place of the runtime"),
        (["--runner= "], "expected a command"),
        (["--runner=echo no board; false"], "not run even a model of one Relu or one Add: it exited with 1: no board"),
        (["--runner=true"], "as for its OUTPUTS.npz"),
        (["--runner=sleep 60; true", "--runtime-timeout=1"], "ran out of time"),
        (["--target=onnxruntime@1.9"], "from 1.17 on"),
        (["--target=onnxruntime@new"], "from 1.17 on"),
    ],
)
def test_bad_requests_are_errors(model, flags, words):
    assert words in onnx_opt(model, "-o", "out.onnx", *flags, status=1)
    assert not Path("out.onnx").exists()


def test_no_check_leaves_the_runtime_alone(model):
    npu = Npu(mistaking("Softplus", "Relu"))
    assert "not tried there: --no-check" in onnx_opt(model, npu.flag, "--no-check", "-o", "out.onnx")
    assert npu.calls == 0


def test_any_name_reaches_the_runner():
    source = saved("in", 'g (float[2] "/in put/é") => (float[2] "/out;put") { "/out;put" = Neg("/in put/é") }')
    assert "runs in the runner, and agrees" in onnx_opt(source, Npu().flag, "-o", "out.onnx")


def test_samples_of_one_size_are_not_all_that_is_tried(model):
    Path("samples").mkdir()
    np.savez("samples/0.npz", x=normal(5, 64))
    npu = Npu()
    onnx_opt(model, npu.flag, "--samples=samples", "-o", "out.onnx")
    assert ((5, 64),) in npu.shapes and len(npu.shapes) > 1


def test_the_figure_of_a_lossy_result_is_that_on_the_samples():
    source = saved("in", "g (float[n,64] x) => (float[n,64] y) { y = MatMul(x, w) }", w=normal(64, 64))
    Path("samples").mkdir()
    # Made-up inputs are far larger, and so are clipped.
    np.savez("samples/0.npz", x=normal(50, 64) / 1000)
    report, _ = reported(source, Npu().flag, "--pipeline=int8", "--samples=samples", "-o", "out.onnx")
    assert 25 < report["deployment"]["snr_db"] < 60


@pytest.mark.parametrize(
    ("small_samples", "offset", "status"), [(1, 0.002, 0), (1, 20, 1), (3, 0.02, 1)], ids=["chance", "all", "most"]
)
def test_a_lossy_score_is_judged_by_all_runs_together(small_samples, offset, status):
    class Biased(Npu):
        def run(self, path, inputs, outputs):
            super().run(path, inputs, outputs)
            arrays = dict(np.load(outputs))
            np.savez(outputs, **{name: array + offset * (array.size == 1) for name, array in arrays.items()})

    source = saved("in", "g (float[1,64] x) => (float[1,1] y) { m = MatMul(x, w) y = ReduceMax(m) }", w=normal(64, 64))
    Path("samples").mkdir()
    # The score of a small one is about 0.02.
    for index in range(4):
        np.savez(f"samples/{index}.npz", x=normal(1, 64) / (1000 if index < small_samples else 1))
    flags = ["--pipeline=w8", "--set=compress.hold-out=0", "--samples=samples"]
    said = onnx_opt(source, Biased().flag, *flags, "-o", "out.onnx", status=status)
    assert "mended" not in said and ("computes" in said) == bool(status)


def test_random_outputs_are_run_but_not_compared():
    source = saved("in", "g (float[1,n] x) => (float[1,n] y) { r = RandomNormalLike(x) y = Add(x, r) }")
    assert "runs in the runner, but is not compared" in onnx_opt(source, Npu().flag, "-o", "out.onnx")


def test_a_wrong_rewrite_is_not_blamed_on_the_runtime():
    source = saved("in", "g (float[8] x) => (float[8] y) { a = Abs(x) y = Exp(a) }")
    rule = "rewrite: {rules: [{name: drop-abs, match: 'y = Abs(x)', replace: 'y = Identity(x)'}]}"
    assert "'drop-abs'" in onnx_opt(source, Npu().flag, "-p", rule, "-o", "out.onnx", status=2)


def in_blocks(accuracy_level):
    """An outlier that meets weights of 0 ruins its block of the data, if that is rounded to 8 bits."""
    codes = np.random.default_rng(0).integers(0, 256, (32, 2, 16), np.uint8)
    codes[:, :, 0] = 0x88
    text = f"""g (float[4,64] x) => (float[4,32] y) {{
        shifted = Add(x, outliers)
        p = com.microsoft.MatMulNBits<K = 64, N = 32, bits = 4, block_size = 32, accuracy_level = {accuracy_level}>(
            shifted, codes, scales)
        y = LeakyRelu<alpha = 0.015>(p) }}"""
    outliers = np.float32(np.arange(64) % 32 == 0) * 100
    return saved("in", text, codes=codes, scales=np.ones(64, np.float32), outliers=outliers)


def test_a_runtime_may_round_the_data_where_the_model_lets_it():
    assert "runs in the runner, and agrees" in onnx_opt(in_blocks(4), Npu().flag, "-o", "out.onnx")


def test_a_slightly_wrong_rewrite_does_not_pass_for_such_rounding():
    rule = "rewrite: {rules: [{name: no-leak, match: 'y = LeakyRelu<alpha = 0.015>(x)', replace: 'y = Relu(x)'}]}"
    assert "'no-leak'" in onnx_opt(in_blocks(4), Npu().flag, "-p", rule, "-o", "out.onnx", status=2)


def test_a_runtime_must_not_round_the_data_unasked():
    def rounding(node, _):
        for attribute in node.attribute:
            attribute.i = 4 if attribute.name == "accuracy_level" else attribute.i

    assert "mended for that runtime" in onnx_opt(in_blocks(1), Npu(rounding).flag, "-o", "out.onnx")


def test_a_plugin_adds_a_backend(model):
    Path("npu.yaml").write_text("{extends: generic, backend: probe.fussy}")
    said = onnx_opt(model, f"--load-pass-plugin={LIB}/libProbe.so", "--target=npu.yaml", "-o", "out.onnx", status=1)
    assert "Fussy is of no use" in said and "not today" in said
    assert "unknown backend 'probe.fussy'" in onnx_opt(model, "--target=npu.yaml", status=1)


@without_sanitizers
@pytest.mark.parametrize("name", ["onnxruntime", "openvino"])
def test_bench_times_in_the_target_and_says_where_the_time_goes(name):
    source = saved("in", "g (float[256,256] x) => (float[256,256] y) { y = MatMul(x, w) }", w=normal(256, 256))
    report, said = reported(source, f"--target={name}", PYTHON, "--bench")
    assert report["bench"]["runtime"] == report["deployment"]["runtime"] and "slowest operators" in said
    assert report["bench"]["by_operator"][0]["after_seconds"] > 0 and report["bench"]["by_layer"]


def test_a_format_that_is_slow_there_is_not_chosen(model):
    Path("npu.yaml").write_text("{extends: generic, slow-formats: [dynamic-int8]}")
    said = onnx_opt(model, "--target=npu.yaml", "--pipeline=dynamic-int8", "-o", "out.onnx")
    assert "far more slowly than floats" in said
    assert "MatMulInteger" not in [node.op_type for node in onnx.load("out.onnx").graph.node]


@pytest.mark.parametrize(("release", "oldest"), [("", "1.23"), ("@1.17", "1.17")])
def test_the_oldest_release_is_named_and_can_be_asked_for(release, oldest):
    source = saved(
        "in",
        "g (int64[b,s] ids) => (float[b,s,128] y) { e = Gather(table, ids) y = MatMul(e, w) }",
        table=normal(500, 128),
        w=normal(128, 128),
    )
    report, said = reported(source, f"--target=onnxruntime{release}", "--pipeline=w8", "-o", "out.onnx")
    assert report["oldest_onnxruntime"] == oldest and f"loads in ONNX Runtime {oldest} and later" in said
    assert onnx.load("out.onnx").ir_version == (9 if release else 10)
