"""External data, atomic output, and files that are not what they seem."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt, saved
from onnx import numpy_helper


def weight():
    return np.arange(100_000, dtype=np.float32)


def holds_weight(path):
    return np.array_equal(numpy_helper.to_array(onnx.load(path).graph.initializer[0]), weight())


def refused(path, message):
    Path("out.onnx").write_text("earlier")
    assert message in (said := onnx_opt(path, "-o", "out.onnx", status=1)), said
    assert Path("out.onnx").read_text() == "earlier"


@pytest.fixture
def whole():
    return saved("whole", "g (float x) => (float[100000] y) { y = Add(x, w) }", w=weight())


@pytest.fixture
def split(whole):
    """The same model, with its weight in a data file."""
    onnx_opt(whole, "-o", "é m.onnx", "--external-data=always")
    return "é m.onnx"


def test_weights_move_out_over_themselves_and_back_in(whole, split):
    onnx_opt(split, "-o", split, "--external-data=always")
    assert Path(split).stat().st_size < 1000 and holds_weight(split)
    onnx_opt(split, "-o", whole)
    onnx_opt(whole, "-o", whole)
    assert holds_weight(whole)


def test_several_aligned_data_files_are_written_over_themselves():
    parts = [numpy_helper.from_array(weight()[:size], f"w{size}") for size in (10, 100, 3000, 3001, 9000)]
    graph = "g (float x) => (y) { y = Concat<axis = 0>(w10, w100, w3000, w3001, w9000) }"
    onnx.save(model_of(graph, parts), "parts.onnx")
    flags = "--external-threshold=400", "--external-alignment=4K", "--external-max-size=16KiB"
    for _ in range(2):
        onnx_opt("parts.onnx", "-o", "parts.onnx", *flags)
    tensors = onnx.load("parts.onnx", load_external_data=False).graph.initializer
    places = [[entry.value for entry in w.external_data][:2] for w in tensors]
    data = "parts.onnx.data"
    assert places == [[], [data, "0"], [data, "4096"], [f"{data}.1", "0"], [f"{data}.2", "0"]], places
    assert [w.raw_data for w in onnx.load("parts.onnx").graph.initializer] == [w.raw_data for w in parts]


def test_bad_size_is_refused(whole):
    assert "expected a size" in onnx_opt(whole, "--external-max-size=big", status=1)


@pytest.mark.parametrize("flag", ["always", "never"])
def test_failed_write_leaves_both_files_and_no_litter(whole, split, flag):
    run = subprocess.run(
        ["onnx-opt", whole, "-o", split, f"--external-data={flag}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and "cannot write: File too large" in run.stderr, run.stderr
    assert holds_weight(split)
    assert sorted(os.listdir()) == ["whole.onnx", "é m.onnx", "é m.onnx.data"]


def test_output_needs_its_folder(whole):
    assert "cannot write: No such file" in onnx_opt(whole, "-o", "absent/m.onnx", status=1)


def test_data_of_another_model_is_not_overwritten(split):
    Path("copy.onnx").write_bytes(Path(split).read_bytes())
    said = onnx_opt("copy.onnx", "-o", split, "--external-data=always", status=1)
    assert "where the input model keeps its weights" in said


def test_links_as_in_a_download_cache_are_followed_but_data_elsewhere_is_refused(split):
    os.mkdir("snapshot")
    for name in ("é m.onnx", "é m.onnx.data"):
        os.symlink(f"../{name}", f"snapshot/{name}")
    onnx_opt("snapshot/é m.onnx", "-o", "linked.onnx")
    assert holds_weight("linked.onnx")
    Path("snapshot/copy.onnx").write_bytes(Path(split).read_bytes())
    refused("snapshot/copy.onnx", "lies outside the model's folder")


def test_truncated_data_is_refused(split):
    os.truncate("é m.onnx.data", 5000)
    refused(split, "'é m.onnx.data' is truncated: it has 5000 bytes, but tensor 'w' needs 400000")


def test_absent_data_is_refused(split):
    os.remove("é m.onnx.data")
    refused(split, "cannot open the external data 'é m.onnx.data' of tensor 'w': No such file")


def test_truncated_model_is_refused(whole):
    os.truncate(whole, 5000)
    refused(whole, "whole.onnx: error: the file is truncated")


def test_absent_model_is_refused():
    refused("absent.onnx", "absent.onnx: error: cannot read: No such file")


def test_folder_does_not_go_to_a_file(whole):
    os.renames(whole, "snapshot/whole.onnx")
    refused("snapshot", "the input is a folder, so the output must be one too")


NO_MODELS = [
    ("lfs.onnx", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
    ("empty.onnx", "", "the file is empty"),
    ("page.onnx", "<!DOCTYPE html>", "a web page (HTML), not a model"),
    ("weights.pt", "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"),
    ("noise.onnx", "\x07\x00\x01", "not an ONNX model"),
    ("bad.textproto", "graph {\n  nme: 1 }", "bad.textproto:2:"),
    ("bad.json", '{"graph":\n  {"nme": 1}}', "bad.json:2:"),
    ("deep.json", "[" * 300_000, "invalid JSON model"),
    ("deep.onnxtxt", "g (" + "seq(" * 100_000, "brackets nest more than 128 deep"),
    ("nameless.onnxtxt", 'g (float x, float "") => (x) {}', "an input or initializer of graph 'g' has no name"),
    ("escape.onnxtxt", 'g () => ("\x1b[2J") {}', r"'\x1B[2J'"),
]


@pytest.mark.parametrize(("name", "contents", "message"), NO_MODELS, ids=[name for name, _, _ in NO_MODELS])
def test_what_is_no_model_is_refused(name, contents, message):
    Path(name).write_text(contents)
    refused(name, message)
