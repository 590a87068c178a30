# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root/examples/attention-block.onnxtxt
"""The summary, --info, --print-changed and --bench, on a pipe and on a terminal."""

import os
import pty
import re
import subprocess
import sys

import numpy as np
import onnx
from models import model_of, onnx_opt
from onnx import numpy_helper


def on_terminal(*arguments, delay=0, **variables):
    ours, theirs = pty.openpty()
    command = f'(sleep {delay}; cat "$0") | onnx-opt -o out.onnx "$@"'
    environment = os.environ | {"TERM": "xterm"} | variables
    subprocess.run(["sh", "-c", command, *arguments], stderr=theirs, env=environment, check=True)
    os.write(theirs, b".")
    return os.read(ours, 1 << 16).decode()


example = sys.argv[1]
summary = onnx_opt(example, "--pipeline=shrink", "-p", "rename-io", "--check", "--bench", "-o", "out.onnx")
assert len(summary.splitlines()) <= 24 and max(map(len, summary.splitlines())) <= 120, summary
for words in (r"nodes +48 +\d+ +-\d+%", "parameters", "input 'input_0' is new", "same results", r"median +\S+ .s"):
    assert re.search(words, summary), (words, summary)
assert "\x1b" not in summary and onnx_opt(example, "--pipeline=shrink", "--quiet") == ""
assert "\x1b[0;32m" in on_terminal(example, "--pipeline=shrink")
assert "\x1b" not in on_terminal(example, "--pipeline=shrink", NO_COLOR="1")
assert "\rload" in on_terminal(example, delay=3)

onnx.save(model_of("g (float[batch,2] x) => (y) { s = Shape(x) y = ConstantOfShape(s) }"), "dynamic.onnx")
assert "from 'batch'; binding it" in onnx_opt("dynamic.onnx", "--pipeline=shrink")
assert "hint" not in onnx_opt("dynamic.onnx", "--pipeline=shrink", "--input-shape=x:1,2")

diff = onnx_opt(example, "-p", "cse, constant-fold, cse", "--print-changed", "--quiet")
assert re.search(r"\*\*\* Changed by constant-fold \*\*\*\n--- before\n\+\+\+ after\n@@ ", diff), diff

# Described without its data, and with names that would command a terminal.
graph = 'g (float[batch,3,8,8] x) => (float[batch,4,6,6] "y\x1b[2J\x9b") { "y\x1b[2J\x9b" = Conv(x, w) }'
model = model_of(graph, [numpy_helper.from_array(np.ones((4, 3, 3, 3), np.float32), "w")])
model.producer_name = "maker"
onnx.save(model, "conv.onnx", save_as_external_data=True, location="conv.data", size_threshold=0)
dump = subprocess.check_output(["onnx-opt", "conv.onnx", "--quiet"], text=True)
assert "\x1b" not in dump and "\x9b" not in dump and "{...}" in dump
assert "{...}" not in subprocess.check_output(["onnx-opt", "conv.onnx", "--quiet", "--dump-limit=108"], text=True)
os.remove("conv.data")
info = subprocess.check_output(["onnx-opt", "conv.onnx", "--info"], text=True)
for words in (
    "producer +maker",
    "ai.onnx 18",
    "parameters +108",
    r"adds +3888\*batch",
    "Conv +1",
    r"w +float\[4,3,3,3\] +432 B",
):
    assert re.search(words, info), (words, info)
assert r"y\x1B[2J\x9B" in info
assert "7776" in subprocess.check_output(["onnx-opt", "conv.onnx", "--info", "--input-shape=x:2,3,8,8"], text=True)
