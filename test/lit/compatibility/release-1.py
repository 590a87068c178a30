# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root %lib
"""What was written for release 1, or stored by it, still works."""

import json
import re
import subprocess
import sys
from pathlib import Path

import agree
import numpy as np
from models import model_of, optimized

root, libraries = map(Path, sys.argv[1:])
release = root / "test/releases/1.0"
example = agree.load(root / "examples/attention-block.onnxtxt")


def printed(*arguments):
    return subprocess.run(["onnx-opt", *arguments], capture_output=True, text=True, check=True).stdout


def operators(model):
    return [node.op_type for node in model.graph.node]


# Flags, passes, patterns and presets keep their names.
assert not set((release / "flags.txt").read_text().split()) - set(re.findall(r"-[\w-]+", printed("--help")))
assert not set((release / "names.txt").read_text().split()) - set(printed("--list-passes").split())

# Plugins.
for plugin, passes, nodes, wanted in [
    ("QuickGelu", "example.fuse-quick-gelu", "s = Sigmoid(x) y = Mul(x, s)", ["QuickGelu"]),
    ("MyPlugin", "my.square-to-pow", "y = Mul(x, x)", ["Pow"]),
    ("OrtFusions", "simplify: {patterns: onnxruntime}", "s = Add(x, w) y = Gelu(s)", ["BiasGelu"]),
    ("Probe", "simplify: {patterns: wrong}", "s = Exp(x) y = Abs(s)", ["Exp"]),
    ("CoordConv", "example.fuse-coord-conv", "y = Concat<axis = 1>(x, x)", ["Concat"]),
]:
    model = model_of(f"g (float[1,2,2,2] x) => (y) <float[2] w = {{1, 2}}> {{ {nodes} }}", opset=20)
    result = optimized(model, plugin, f"--load-pass-plugin={libraries}/libRelease1{plugin}.so", "-p", passes)
    assert operators(result) == wanted, plugin
    agree.assert_agree(model, result)

# A program that links the library.
subprocess.run(["release-1-program", root / "examples/attention-block.onnxtxt", "program.onnx"], check=True)
agree.assert_agree(example, agree.load(Path("program.onnx")))

# Pipelines and rules.
Path("samples").mkdir()
np.savez("samples/0.npz", **agree.feed(example, 0))
for path in sorted((release / "pipelines").iterdir()):
    more = ["--set=quantize.samples=samples"] if path.stem == "int8" else []
    assert operators(optimized(example, path.stem, f"--pipeline={path}", "--check", *more)) != operators(example)
assert "rewrite" in printed("-p", f"rewrite: {release / 'rules.yaml'}", "--print-pipeline")


def assert_still_allows(old, new, where):
    """Each key of an old schema is still there, and so is each choice."""
    if isinstance(old, dict):
        for key in old.keys() - {"description", "default", "required"}:
            assert key in new, f"{where}.{key} is gone"
            assert_still_allows(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list):
        for index, item in enumerate(old):
            assert any(still_allows(item, other) for other in new), f"{where}[{index}] is gone"
    else:
        assert old == new or (isinstance(new, list) and old in new), where


def still_allows(old, new):
    try:
        assert_still_allows(old, new, "")
    except (AssertionError, TypeError):
        return False
    return True


def keys_of(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix)}
    if not isinstance(value, dict) or prefix.endswith(("operators.", "rewrites.")):
        return set()
    return {prefix + name for name in value} | {k for name in value for k in keys_of(value[name], f"{prefix}{name}.")}


def stored(name):
    return json.loads((release / name).read_text())


assert_still_allows(stored("pipeline.schema.json"), json.loads(printed("--pipeline-schema")), "pipeline")
assert_still_allows(stored("report.schema.json"), json.loads((root / "docs/report.schema.json").read_text()), "report")
optimized(example, "report", "--pipeline=shrink", "--check", "--bench", "--report=report.json")
assert not (gone := keys_of(stored("report.json")) - keys_of(json.loads(Path("report.json").read_text()))), gone
