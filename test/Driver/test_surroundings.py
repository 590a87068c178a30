"""A run leaves no secret and no stale file behind, and copes with what its surroundings do to it."""

import functools
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from compressed import samples
from models import model_of, onnx_opt, saved
from places import ROOT
from seeded import normal

LAYERS = "g (float[N,64] x) => (float[N,64] y) { h = MatMul(x, u) r = Relu(h) y = MatMul(r, v) }"


@pytest.fixture
def model():
    return saved("in", LAYERS, u=normal(64, 64), v=normal(64, 64))


def data_files():
    return sorted(path.name for path in Path().glob("*data*"))


def test_data_files_go_with_the_model_that_is_replaced(model):
    onnx_opt(model, "-o", "out.onnx", "--external-max-size=1K")
    onnx_opt(model, "-o", "out.onnx", "--external-data=always")
    assert data_files() == ["out.onnx.data"]
    onnx_opt("out.onnx", "-p", "strip: {weights: true}", "-o", "out.onnx")
    assert data_files() == []


def test_data_file_stays_while_another_model_needs_it(model):
    onnx_opt(model, "-o", "out.onnx", "--external-data=always")
    Path("copy.onnx").write_bytes(Path("out.onnx").read_bytes())
    assert "keeps its weights in this file" in onnx_opt(model, "-o", "out.onnx", "--external-data=always", status=1)
    onnx_opt("out.onnx", "-o", "out.onnx")
    onnx_opt(model, "--compare=copy.onnx")


def test_file_in_a_download_cache_is_not_rewritten(model):
    Path("blobs").mkdir()
    Path(model).rename("blobs/3f9a")
    Path(model).symlink_to("blobs/3f9a")
    assert "download cache" in onnx_opt(model, "--pipeline=shrink", "-o", model, status=1)


@pytest.mark.parametrize("sample", ["s/a.npy", "s/test_data_set_0/input_0.pb", "s/cats/a.png"])
def test_sample_is_not_replaced(model, sample):
    Path(sample).parent.mkdir(parents=True)
    Path(sample).touch()
    assert "is a sample" in onnx_opt(model, "--samples=s", "--check", "-o", sample, status=1)


def test_folder_of_the_model_zoo_serves_as_samples(model):
    Path("zoo/test_data_set_0").mkdir(parents=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(normal(1, 64)), "zoo/test_data_set_0/input_0.pb")
    np.savez("zoo/test_data_0.npz", inputs=[normal(1, 64)])
    assert "in 1 run" in onnx_opt(model, "--samples=zoo", "--check")


def test_header_of_an_array_may_be_written_in_any_way(model):
    def bind(header, status):
        Path("x.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + header.ljust(118) + normal(2, 64).tobytes())
        return onnx_opt(model, "-p", "bind-inputs: {x: x.npy}", status=status)

    bind(b'{"shape":(2L,64L),"fortran_order":False,"descr":"<f4"}', 0)
    assert "damaged" in bind(b"{'descr': '<f4', 'fort", 1)


def test_weights_in_the_branches_of_a_function_stay_in_the_model():
    branch = "() => (float[512] {0}) <float[512] w{0} = {{{1}}}> {{ {0} = Add(a, w{0}) }}"
    then, otherwise = (branch.format(name, ",".join("1" * 512)) for name in "pq")
    text = f"""g (float[512] x, bool c) => (float[512] y) {{ y = local.F(x, c) }}
        <domain: "local", opset_import: ["" : 18]> F (a, k) => (b) {{ b = If(k)
        <then_branch = t {then}, else_branch = e {otherwise}> }}"""
    nested = model_of(text)
    nested.opset_import.add(domain="local", version=1)
    onnx.save(nested, "in.onnx")
    onnx_opt("in.onnx", "--external-data=always", "-o", "out.onnx")
    assert "EXTERNAL" not in str(onnx.load("out.onnx"))


def test_reproducer_is_private(model, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    said = onnx_opt(model, "-p", "rewrite: {name: wrong, match: y = Relu(x), replace: y = Abs(x)}", "--check", status=2)
    assert Path(re.search(r"a reproducer is in (\S+);", said)[1]).stat().st_mode & 0o077 == 0


def test_hangup_that_was_ignored_stays_so(model):
    os.mkfifo("pipe.onnx")
    command = ["onnx-opt", "pipe.onnx", "-o", "out.onnx"]
    ignore = functools.partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    # The pipe opens once the run is reading.
    with subprocess.Popen(command, preexec_fn=ignore) as run, open("pipe.onnx", "wb") as pipe:
        run.send_signal(signal.SIGHUP)
        pipe.write(Path(model).read_bytes())
    assert run.returncode == 0


def test_summary_that_cannot_be_printed_is_no_failure(model):
    with open("/dev/full", "w") as full:
        subprocess.run(["onnx-opt", model, "-o", "out.onnx"], stderr=full, check=True)


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizers reserve more memory than the limit")
def test_memory_that_runs_out_is_no_crash():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    large = saved("large", "g () => (float[?] y) { y = Neg(w) }", w=np.ones(8 << 20, np.float32))
    run = subprocess.run(
        ["onnx-opt", large, "-o", "out.json"], preexec_fn=limit, capture_output=True, text=True, check=False
    )
    assert run.returncode == 1 and "memory ran out" in run.stderr, run.stderr


@pytest.mark.parametrize("value", ['"a","b"', "[a], [b]"])
def test_text_after_a_value_is_not_dropped(value):
    assert "unexpected text" in onnx_opt(
        "-p", "rename-io", f"--set=rename-io.outputs={value}", "--print-pipeline", status=1
    )


def test_size_may_have_a_plus(model):
    assert "-> float[2,64]" in onnx_opt(model, "-p", "fix-dims: {dims: {N: +2}}")


def test_saved_pipeline_opens_whatever_the_names_of_its_layers():
    named = saved("in", LAYERS.replace("h = ", f"[{'n' * 2000}] h = "), u=normal(64, 64), v=normal(64, 64))
    given = samples(lambda: {"x": normal(8, 64)})
    onnx_opt(named, "--pipeline=compress", given, "--min-snr=25", "--save-pipeline=p.yaml", "-o", "a.onnx")
    onnx_opt(named, "--pipeline=p.yaml", "-o", "b.onnx")
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


def test_flag_that_the_help_names_exists():
    onnx_opt("--help-hidden")


def test_each_script_that_loads_a_runtime_turns_its_telemetry_off():
    scripts = [path for folder in ("bench", "tools", "python", "examples") for path in (ROOT / folder).rglob("*.py")]
    loaders = [path for path in scripts if re.search(r"(import|from) onnxruntime\b", path.read_text())]
    assert loaders and [path for path in loaders if "ORT_DISABLE_TELEMETRY" not in path.read_text()] == []
