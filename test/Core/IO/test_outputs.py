"""No output replaces a file that the run reads or writes, and a replaced file keeps what it was."""

import os
import stat
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt
from onnx import numpy_helper


def layer(fill):
    weights = [numpy_helper.from_array(np.full((64, 64), fill + n, np.float32), f"w{n}") for n in range(2)]
    return model_of("g (float[1,64] x) => (float[1,64] y) { h = MatMul(x, w0) y = MatMul(h, w1) }", weights)


def weights_in(path):
    return [numpy_helper.to_array(tensor).flat[0] for tensor in onnx.load(path).graph.initializer]


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def model_with_a_data_file():
    onnx.save(layer(1), "in.onnx", save_as_external_data=True, location="in.bin")


@pytest.fixture
def before():
    """The contents of a folder with each kind of file that a run reads."""
    Path("steps.yaml").write_text("passes: [cse]")
    np.save("x.npy", np.ones((1, 64), np.float32))
    np.savez("sample.npz", x=np.ones((1, 64), np.float32))
    os.symlink("in.bin", "link.json")
    os.link("in.bin", "twin.onnx")
    return contents()


@pytest.mark.parametrize(
    ("message", "flags"),
    [
        ("keeps its weights", ["-o", "in.bin"]),
        ("keeps its weights", ["-o", "./../FOLDER/in.bin"]),
        ("keeps its weights", ["-o", "absent/../in.bin"]),
        ("cannot write", ["--report=link.json", "-o", "absent/out.onnx"]),
        ("a sample", ["--pipeline=int8", "--set=quantize.samples=.", "-o", "sample.npz"]),
        ("would both go to this file", ["--dot=out.onnx.data.1", "--external-max-size=4K", "-o", "out.onnx"]),
        ("keeps its weights", ["--report=link.json"]),
        ("keeps its weights", ["--dot=twin.onnx"]),
        ("the input model", ["--dot=in.onnx"]),
        ("the input model", ["-p", "rename-io: {csv: in.onnx}", "-o", "out.onnx"]),
        ("would replace it", ["--pipeline=steps.yaml", "-o", "steps.yaml"]),
        ("would replace it", ["--check", "--test-input=x.npy", "-o", "x.npy"]),
        ("would both go to this file", ["--report=out.json", "-o", "out.json"]),
        ("would both go to this file", ["--dot=out.onnx.data", "--external-data=always", "-o", "out.onnx"]),
    ],
    ids=str,
)
def test_file_that_the_run_uses_is_not_replaced(before, message, flags):
    flags = [flag.replace("FOLDER", Path.cwd().name) for flag in flags]
    assert message in (said := onnx_opt("in.onnx", *flags, status=1)), said
    assert contents() == before


def test_output_that_cannot_be_written_is_found_before_any_pass_has_run(before):
    said = onnx_opt("in.onnx", "-p", "rename-io: {csv: names.csv}", "--print-after-all", "-o", "no/out.onnx", status=1)
    assert "cannot write" in said and "MatMul" not in said and contents() == before, said


def test_link_is_written_through_and_the_file_keeps_its_mode_and_owner():
    """So do the weights that move out of it."""
    Path("v1.onnx").write_text("old")
    os.chmod("v1.onnx", 0o640)
    os.symlink("v1.onnx", "latest.onnx")
    owner = 4321 if os.geteuid() == 0 else os.geteuid()
    os.chown("v1.onnx", owner, -1)
    onnx_opt("in.onnx", "--external-data=always", "-o", "latest.onnx")
    assert os.path.islink("latest.onnx") and weights_in("v1.onnx") == [1, 2]
    for written in map(os.stat, ("v1.onnx", "v1.onnx.data")):
        assert (stat.S_IMODE(written.st_mode), written.st_uid) == (0o640, owner)


def test_output_may_be_an_open_file():
    with open("piped.onnx", "wb") as piped:
        command = ["onnx-opt", "in.onnx", "-o", f"/dev/fd/{piped.fileno()}"]
        subprocess.run(command, pass_fds=[piped.fileno()], check=True)
    assert weights_in("piped.onnx") == [1, 2]


def test_of_two_runs_that_write_one_output_one_wins_whole():
    onnx.save(layer(5), "other.onnx")
    flags = {"in.onnx": "--external-alignment=16", "other.onnx": "--external-alignment=5K"}
    for _ in range(10):
        runs = [subprocess.Popen(["onnx-opt", "--quiet", *each, "-o", "both.onnx"]) for each in flags.items()]
        assert [run.wait() for run in runs] == [0, 0]
        assert weights_in("both.onnx") in ([1, 2], [5, 6])


def test_the_name_of_another_format_is_refused():
    onnx.save(layer(1), "in.onnx")
    assert "onnx-opt writes ONNX" in onnx_opt("in.onnx", "-o", "out.tflite", status=1)
    assert "the result goes after -o" in onnx_opt("in.onnx", "out.onnx", status=1)
    assert "Did you mean" in onnx_opt("in.onnx", "--pipelin", "shrink", status=1)
    assert not list(Path().glob("out*"))
    onnx_opt("in.onnx", "--output-format=onnx", "-o", "out.tflite")
