# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""External data, atomic output, and files that are not what they seem."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
from models import model_of, onnx_opt
from onnx import numpy_helper

weight = np.arange(100_000, dtype=np.float32)
model = model_of("g (float x) => (float[100000] y) { y = Add(x, w) }", [numpy_helper.from_array(weight, "w")])
onnx.save(model, "whole.onnx")


def holds_weight(path):
    return np.array_equal(numpy_helper.to_array(onnx.load(path).graph.initializer[0]), weight)


def refused(path, message, *flags):
    Path("out.onnx").write_text("earlier")
    assert message in (said := onnx_opt(path, "-o", "out.onnx", *flags, status=1)), said
    assert Path("out.onnx").read_text() == "earlier"


# Out, over itself, and back in.
onnx_opt("whole.onnx", "-o", "é m.onnx", "--external-data=always")
onnx_opt("é m.onnx", "-o", "é m.onnx", "--external-data=always")
assert Path("é m.onnx").stat().st_size < 1000 and holds_weight("é m.onnx")
onnx_opt("é m.onnx", "-o", "whole.onnx")
onnx_opt("whole.onnx", "-o", "whole.onnx")
assert holds_weight("whole.onnx")

# Several data files, aligned, with a threshold; and over themselves.
parts = [numpy_helper.from_array(weight[:size], f"w{size}") for size in (10, 100, 3000, 3001, 9000)]
onnx.save(model_of("g (float x) => (y) { y = Concat<axis = 0>(w10, w100, w3000, w3001, w9000) }", parts), "parts.onnx")
for _ in range(2):
    onnx_opt(
        "parts.onnx",
        "-o",
        "parts.onnx",
        "--external-threshold=400",
        "--external-alignment=4K",
        "--external-max-size=16KiB",
    )
places = [
    [entry.value for entry in w.external_data][:2]
    for w in onnx.load("parts.onnx", load_external_data=False).graph.initializer
]
data = "parts.onnx.data"
assert places == [[], [data, "0"], [data, "4096"], [f"{data}.1", "0"], [f"{data}.2", "0"]], places
assert [w.raw_data for w in onnx.load("parts.onnx").graph.initializer] == [w.raw_data for w in parts]
assert "expected a size" in onnx_opt("parts.onnx", "--external-max-size=big", status=1)
for part in Path().glob("parts.*"):
    part.unlink()

# A failed write leaves both files, and no litter.
for flag in ("always", "never"):
    run = subprocess.run(
        ["onnx-opt", "whole.onnx", "-o", "é m.onnx", f"--external-data={flag}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and "cannot write: File too large" in run.stderr, run.stderr
assert holds_weight("é m.onnx")
assert sorted(os.listdir()) == ["whole.onnx", "é m.onnx", "é m.onnx.data"]
assert "cannot write: No such file" in onnx_opt("whole.onnx", "-o", "absent/m.onnx", status=1)

# The data of another model is not overwritten.
Path("copy.onnx").write_bytes(Path("é m.onnx").read_bytes())
assert "where the input model keeps its weights" in onnx_opt(
    "copy.onnx", "-o", "é m.onnx", "--external-data=always", status=1
)

# Links as in a download cache are followed, but data elsewhere is refused.
os.mkdir("snapshot")
for name in ("é m.onnx", "é m.onnx.data"):
    os.symlink(f"../{name}", f"snapshot/{name}")
onnx_opt("snapshot/é m.onnx", "-o", "linked.onnx")
assert holds_weight("linked.onnx")
os.rename("copy.onnx", "snapshot/copy.onnx")
refused("snapshot/copy.onnx", "lies outside the model's folder")

os.truncate("é m.onnx.data", 5000)
refused("é m.onnx", "'é m.onnx.data' is truncated: it has 5000 bytes, but tensor 'w' needs 400000")
os.remove("é m.onnx.data")
refused("é m.onnx", "cannot open the external data 'é m.onnx.data' of tensor 'w': No such file")
os.truncate("whole.onnx", 5000)
refused("whole.onnx", "whole.onnx: error: the file is truncated")
refused("absent.onnx", "absent.onnx: error: cannot read: No such file")
refused("snapshot", "the input is a folder, so the output must be one too")
for name, contents, message in [
    ("lfs.onnx", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
    ("empty.onnx", "", "the file is empty"),
    ("page.onnx", "<!DOCTYPE html>", "a web page (HTML), not a model"),
    ("weights.pt", "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"),
    ("noise.onnx", "\x07\x00\x01", "not an ONNX model"),
    ("bad.textproto", "graph {\n  nme: 1 }", "bad.textproto:2:"),
    ("bad.json", '{"graph":\n  {"nme": 1}}', "bad.json:2:"),
    ("deep.onnxtxt", "g (" + "seq(" * 100_000, "brackets nest more than 128 deep"),
    ("nameless.onnxtxt", 'g (float x, float "") => (x) {}', "an input or initializer of graph 'g' has no name"),
    ("escape.onnxtxt", 'g () => ("\x1b[2J") {}', r"'\x1B[2J'"),
]:
    Path(name).write_text(contents)
    refused(name, message)
