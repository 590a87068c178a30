# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %lib
"""How a target is named, what --info says of it, and the errors of a profile."""

import subprocess
import sys
from pathlib import Path

from models import onnx_opt

HEADER = '<ir_version: 10, opset_import: ["" : 18]>\n'
Path("m.onnxtxt").write_text(HEADER + "g (float[N] x) => (y) { n = Neg(x) y = Sin(n) }")


def printed(*arguments):
    return subprocess.run(["onnx-opt", *arguments], capture_output=True, text=True, check=True).stdout


# A pipeline names its target relative to itself, and the flag wins. The files are as Windows saves them.
folder = Path("mes cibles é")
folder.mkdir()
(folder / "base.yaml").write_bytes(b"\xef\xbb\xbfextends: onnxruntime\r\noperators:\r\n  Neg: false\r\n")
(folder / "chip.yaml").write_text("extends: base.yaml\noperators: {Sin: false}")
(folder / "p.yaml").write_text("target: base.yaml\npasses: [cse]")
pipeline = f"--pipeline={folder}/p.yaml"
assert "Mul(x" in printed("m.onnxtxt", pipeline)
assert "Neg(x" in printed("m.onnxtxt", pipeline, "--target=onnxruntime")
assert "Neg(x" in printed("m.onnxtxt", pipeline, "--skip=legalize")
Path("other.yaml").write_text("target: mnn\npasses: []")
assert "name two targets" in onnx_opt("m.onnxtxt", pipeline, "--pipeline=other.yaml", status=1)
assert "it needs a target" in onnx_opt("m.onnxtxt", "-p", "legalize", status=1)

# The printed pipeline does the same.
for flags in ([], ["--skip=legalize"]):
    Path("printed.yaml").write_text(printed(pipeline, "--print-pipeline", *flags))
    assert printed("--pipeline=printed.yaml", "--print-pipeline") == Path("printed.yaml").read_text()
    assert printed("m.onnxtxt", "--pipeline=printed.yaml") == printed("m.onnxtxt", pipeline, *flags)

# --info describes the model as it is, and lists what stands in the way.
info = printed("m.onnxtxt", "--info", f"--target={folder}/chip.yaml")
assert info.startswith(printed("m.onnxtxt", "--info").split("worth trying:")[0]), info
assert "would apply lower-arithmetic" in info and "Sin 'y': chip lacks Sin" in info, info
assert "it runs every node as it is" in printed("m.onnxtxt", "--info", "--target=tract")
onnx_opt("m.onnxtxt", f"--target={folder}/chip.yaml", "-o", "never.onnx", status=1)
assert not Path("never.onnx").exists()

# A plugin's lowering is tried first, and lower-ops can ask for it.
plugin = f"--load-pass-plugin={sys.argv[1]}/libRows.so"
assert "Cos(" in printed("m.onnxtxt", plugin, f"--target={folder}/chip.yaml", "--check")
assert "Cos(" in printed("m.onnxtxt", plugin, "-p", "lower-ops: [rows.sin-by-cos]")

assert "did you mean 'openvino'?" in onnx_opt("m.onnxtxt", "--target=openvin", status=1)
for text, message in [
    ("", "a profile is a map"),
    ("name: chip", "the profile has no operators"),
    ("version: 2", "profiles of version 1, not '2'"),
    ("extends: bad.yaml", "'bad.yaml' extends itself"),
    ("extends: mnn\nmaxrank: 4", "bad.yaml:2:1: error: unknown key 'maxrank'; did you mean 'max-rank'?"),
    ("only: [Rellu]", "unknown operator 'Rellu'; did you mean 'Relu'?"),
    ("only: [FastGelu]", "did you mean 'com.microsoft.FastGelu'?"),
    ("operators: [Relu]", "use the key 'only'"),
    ("operators: {Softmax: {attributes: {axs: [1]}}}", "Softmax has no attribute 'axs'"),
    ("operators: {Relu: {except: [{after: Mull}]}}", "did you mean 'Mul'?"),
    ("operators: {Constant: false}", "every target takes constants"),
    ("operators: {Relu: maybe}", "expected true or false"),
    ("operators: {Relu: {types: [flaot]}}", "unknown element type 'flaot'"),
    ("operators: {Relu: {ranks: []}}", "the list is empty"),
    ("operators: {Relu: {except: [{is: computd}]}}", "did you mean 'computed'?"),
    ("operators: {Relu: {except: [{}]}}", "expected a map"),
    ("operators: {Relu: {except: {operands: {first: {rank: 1}}}}}", "expected the position of an operand"),
    ("extends: mnn\nopsets: [17, 11]", "the first and the last"),
    ("extends: mnn\nopsets: [1, 6]", "writes the opsets from 7"),
    ("extends: mnn\nneeds: [static]", "did you mean 'static-shapes'?"),
    ("extends: mnn\nquirks: [shy]", "unknown quirk 'shy'"),
    ("extends: mnn\nlowerings: [{match: y = Neg(x)}]", "bad.yaml:2:"),
]:
    Path("bad.yaml").write_text(text)
    assert message in (said := onnx_opt("m.onnxtxt", "--target=bad.yaml", status=1)), said
