# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""set-weights, save-weights and set-metadata."""

import json
import struct
import subprocess
from pathlib import Path

import numpy as np
from compressed import build, normal
from edited import edit, refuses
from numpy.testing import assert_allclose

w, x = normal(4, 3), normal(2, 4)
model = build(
    """g (float[N,4] x) => (float[N,3] y) { [fc] h = MatMul(x, w) k = Constant<value_float = 2.0>() s = Mul(h, k)
    y = Add(s, b) }""",
    w=w,
    b=normal(1),
)

edit(model, "save-weights: {names: [w], file: w.npy}, save-weights: {file: all é.safetensors}")
assert np.array_equal(np.load("w.npy"), w)
contents = Path("all é.safetensors").read_bytes()
(length,) = struct.unpack_from("<Q", contents)
header = json.loads(contents[8 : 8 + length])
assert sorted(header) == ["b", "k", "w"] and (header["w"]["dtype"], header["w"]["shape"]) == ("F32", [4, 3])
assert contents[8 + length :][slice(*header["w"]["data_offsets"])] == w.tobytes()

np.save("new.npy", np.asfortranarray(-w.astype(np.float64)))
done = edit(model, "set-weights: {w: new.npy, b: 0, k: 3}", "--pipeline=shrink")
assert_allclose(done(x=x)["y"], -3 * x @ w, atol=1e-5)
zeroed = edit(model, "set-weights: {w: 0, b: [1]}")
assert zeroed(x=x)["y"].tolist() == [[1] * 3] * 2
assert np.array_equal(edit(zeroed.model, "set-weights: {file: all é.safetensors}").weights["w"], w)
np.save("wide.npy", normal(4, 5))
assert edit(model, "set-weights: {w: wide.npy, reshape: true}").ports[1] == "y: FLOAT, Nx5"

assert_allclose(edit(model, "set-weights: {k: [1, 2, 3], b: 0, reshape: true}")(x=x)["y"], x @ w * [1, 2, 3], atol=1e-5)

np.save("turned.npy", w.T)
Path("short.safetensors").write_bytes(contents[:-1])
Path("deep.safetensors").write_bytes(struct.pack("<Q", 10**6) + b"[" * 10**6)
for step, words in [
    ("set-weights: {ww: 1}", "no weight is named 'ww'; did you mean 'w'?"),
    ("set-weights: {w: wide.npy}", "'w' is float[4,3], but its new value is float[4,5]"),
    ("set-weights: {w: turned.npy}", "transpose yours too"),
    ("set-weights: {w: turned.npy, reshape: true}", "MatMul 'fc' cannot run with these weights"),
    ("set-weights: {w: 1e39}", "does not fit in float"),
    ("set-weights: {file: short.safetensors}", "the file may be truncated"),
    ("set-weights: {file: deep.safetensors}", "not in the safetensors format"),
    ("save-weights: {file: two.npy}", "holds one weight, but 3 are chosen"),
    ("save-weights: {names: [ww], file: a.npy}", "did you mean 'w'?"),
    ("save-weights: {file: a.bin}", "ends in .npy or .safetensors"),
    ("set-weights: {w: w.npy}, save-weights: {names: [b], file: w.npy}", "would replace it"),
    ("set-metadata: {remove: [author]}", "author"),
    ("set-metadata: {doc: a, of: fcc}", "did you mean 'fc'?"),
    ("set-metadata: {of: fc}", "say what to set"),
]:
    refuses(model, step, words)

model.producer_name, model.ir_version = "someone", 8
noted = edit(
    model,
    "set-metadata: {license: MIT, a.one: 1, a.two: é, doc: A layer, values: {of: text}},"
    "set-metadata: {of: x, doc: Features}, set-metadata: {of: fc, stage: one}, set-metadata: {of: g, doc: Main}",
).model
assert {entry.key: entry.value for entry in noted.metadata_props} == {
    "license": "MIT",
    "a.one": "1",
    "a.two": "é",
    "of": "text",
}
assert (noted.doc_string, noted.graph.doc_string, noted.graph.input[0].doc_string) == ("A layer", "Main", "Features")
assert noted.graph.node[0].metadata_props[0].value == "one" and (noted.ir_version, noted.producer_name) == (
    10,
    "someone",
)
assert "metadata       license: MIT" in subprocess.check_output(["onnx-opt", "out.onnx", "--info"], text=True)
cleared = edit(noted, "set-metadata: {remove: [a.*, of], license: BSD, doc: ''}").model
assert [(entry.key, entry.value) for entry in cleared.metadata_props] == [("license", "BSD")] and not cleared.doc_string
