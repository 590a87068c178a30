"""The command lines and plugins of the last release's manual still work.

Its tutorial is run by docs/test_package.py, and its Python by python/test_wheel.py.
"""

import re
import subprocess
from pathlib import Path

import agree
import pytest
from models import model_of, optimized, reported, saved
from places import BUILD, LIB
from seeded import normal

RELEASE = Path(__file__).parent / "1.1"
LLVM = int(re.findall(r"LLVM (\d+)", subprocess.check_output([BUILD / "bin/onnx-opt", "--version"], text=True))[0])
needs_llvm_22 = pytest.mark.skipif(LLVM < 22, reason="they were written against its headers")


def test_flags_passes_and_patterns_keep_their_names():
    for names, flag in [("flags.txt", "--help-all"), ("names.txt", "--pass-reference")]:
        printed = subprocess.check_output(["onnx-opt", flag], text=True)
        assert not set((RELEASE / names).read_text().split()) - set(re.findall(r"[\w-]+", printed))


@needs_llvm_22
@pytest.mark.parametrize(
    ("plugin", "passes", "nodes", "wanted"),
    [
        ("libReleasedQuickGelu", "example.fuse-quick-gelu", "s = Sigmoid(x) y = Mul(x, s)", "QuickGelu"),
        ("libReleasedMyPlugin", "my.square-to-pow", "y = Mul(x, x)", "Pow"),
        ("libReleasedOrtFusions", "simplify: {patterns: onnxruntime}", "s = Add(x, w) y = Gelu(s)", "BiasGelu"),
        ("libReleasedCoordConv", "example.fuse-coord-conv", "y = Concat<axis = 1>(x, x)", "Concat"),
    ],
)
def test_plugin(plugin, passes, nodes, wanted):
    model = model_of(f"g (float[1,2,2,2] x) => (y) <float[2] w = {{1, 2}}> {{ {nodes} }}", opset=20)
    result = optimized(model, plugin, f"--load-pass-plugin={LIB}/{plugin}.so", "-p", passes)
    assert [node.op_type for node in result.graph.node] == [wanted]
    agree.assert_agree(model, result)


@needs_llvm_22
def test_plugin_with_a_format():
    layer = saved("layer", "g (float[N,64] x) => (float[N,64] y) { y = MatMul(x, a) }", a=normal(64, 64))
    plugin = f"--load-pass-plugin={LIB}/libReleasedNormalFloat4.so"
    report, _ = reported(layer, plugin, "-p", "compress: nf4", "--check", "--min-snr=15", "-o", "out.onnx")
    assert report["after"]["bytes"] < report["before"]["bytes"] / 4
