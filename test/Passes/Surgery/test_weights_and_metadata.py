"""set-weights, save-weights and set-metadata."""

import json
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from compressed import build
from edited import edit, refuses
from numpy.testing import assert_allclose
from seeded import normal

SAVE = "save-weights: {names: [w], file: w.npy}, save-weights: {file: all é.safetensors}"


@pytest.fixture
def w():
    return normal(4, 3)


@pytest.fixture
def x(w):
    return normal(2, 4)


@pytest.fixture
def model(w, x):
    return build(
        """g (float[N,4] x) => (float[N,3] y) { [fc] h = MatMul(x, w) k = Constant<value_float = 2.0>() s = Mul(h, k)
        y = Add(s, b) }""",
        w=w,
        b=normal(1),
    )


@pytest.fixture
def noted(model):
    """With metadata on each kind of part. It is saved as out.onnx."""
    model.producer_name, model.ir_version = "someone", 8
    return edit(
        model,
        "set-metadata: {license: MIT, a.one: 1, a.two: é, doc: A layer, values: {of: text}},"
        "set-metadata: {of: x, doc: Features}, set-metadata: {of: fc, stage: one}, set-metadata: {of: g, doc: Main}",
    ).model


def test_weights_are_saved_for_numpy_and_as_safetensors(model, w):
    edit(model, SAVE)
    assert np.array_equal(np.load("w.npy"), w)
    contents = Path("all é.safetensors").read_bytes()
    (length,) = struct.unpack_from("<Q", contents)
    header = json.loads(contents[8 : 8 + length])
    assert sorted(header) == ["b", "k", "w"] and (header["w"]["dtype"], header["w"]["shape"]) == ("F32", [4, 3])
    assert contents[8 + length :][slice(*header["w"]["data_offsets"])] == w.tobytes()


def test_weights_are_set_from_a_file_of_another_type_and_order(model, w, x):
    np.save("new.npy", np.asfortranarray(-w.astype(np.float64)))
    done = edit(model, "set-weights: {w: new.npy, b: 0, k: 3}", "--pipeline=shrink")
    assert_allclose(done(x=x)["y"], -3 * x @ w, atol=1e-5)


def test_saved_weights_can_be_put_back(model, w, x):
    edit(model, SAVE)
    zeroed = edit(model, "set-weights: {w: 0, b: [1]}")
    assert zeroed(x=x)["y"].tolist() == [[1] * 3] * 2
    assert np.array_equal(edit(zeroed.model, "set-weights: {file: all é.safetensors}").weights["w"], w)


def test_new_shape_reaches_the_output(model):
    np.save("wide.npy", normal(4, 5))
    assert edit(model, "set-weights: {w: wide.npy, reshape: true}").ports[1] == "y: FLOAT, Nx5"


def test_constant_node_may_get_a_new_shape(model, w, x):
    done = edit(model, "set-weights: {k: [1, 2, 3], b: 0, reshape: true}")
    assert_allclose(done(x=x)["y"], x @ w * [1, 2, 3], atol=1e-5)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("set-weights: {ww: 1}", "no weight is named 'ww'; did you mean 'w'?"),
        ("set-weights: {w: wide.npy}", "'w' is float[4,3], but its new value is float[4,5]"),
        ("set-weights: {w: turned.npy}", "transpose yours too"),
        ("set-weights: {w: turned.npy, reshape: true}", "MatMul 'fc' cannot run with these weights"),
        ("set-weights: {w: 1e39}", "does not fit in float"),
        ("set-weights: {file: deep.safetensors}", "not in the safetensors format"),
        ("save-weights: {file: two.npy}", "holds one weight, but 3 are chosen"),
        ("save-weights: {names: [ww], file: a.npy}", "did you mean 'w'?"),
        ("save-weights: {file: a.bin}", "ends in .npy or .safetensors"),
        ("set-weights: {w: w.npy}, save-weights: {names: [b], file: w.npy}", "would replace it"),
        ("set-metadata: {remove: [author]}", "author"),
        ("set-metadata: {doc: a, of: fcc}", "did you mean 'fc'?"),
        ("set-metadata: {of: fc}", "say what to set"),
    ],
)
def test_refusals(model, w, step, words):
    np.save("w.npy", w)
    np.save("wide.npy", normal(4, 5))
    np.save("turned.npy", w.T)
    Path("deep.safetensors").write_bytes(struct.pack("<Q", 10**6) + b"[" * 10**6)
    refuses(model, step, words)


def test_truncated_safetensors_are_refused(model):
    edit(model, SAVE)
    Path("short.safetensors").write_bytes(Path("all é.safetensors").read_bytes()[:-1])
    refuses(model, "set-weights: {file: short.safetensors}", "the file may be truncated")


def test_metadata_goes_to_the_part_that_is_named(noted):
    entries = {entry.key: entry.value for entry in noted.metadata_props}
    assert entries == {"license": "MIT", "a.one": "1", "a.two": "é", "of": "text"}
    docs = noted.doc_string, noted.graph.doc_string, noted.graph.input[0].doc_string
    assert docs == ("A layer", "Main", "Features")
    assert noted.graph.node[0].metadata_props[0].value == "one"
    assert (noted.ir_version, noted.producer_name) == (10, "someone")
    assert "metadata       license: MIT" in subprocess.check_output(["onnx-opt", "out.onnx", "--info"], text=True)


def test_metadata_is_removed_and_replaced(noted):
    cleared = edit(noted, "set-metadata: {remove: [a.*, of], license: BSD, doc: ''}").model
    assert [(entry.key, entry.value) for entry in cleared.metadata_props] == [("license", "BSD")]
    assert not cleared.doc_string
