"""The summary, --info, --print-changed and --bench, on a pipe and on a terminal."""

import os
import pty
import re
import subprocess

import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt, saved
from onnx import numpy_helper
from places import ROOT

EXAMPLE = ROOT / "examples/attention-block.onnxtxt"


def on_terminal(*arguments, delay=0, **variables):
    ours, theirs = pty.openpty()
    command = f'(sleep {delay}; cat "$0") | onnx-opt -o out.onnx "$@"'
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment |= {"TERM": "xterm"} | variables
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        subprocess.run(["sh", "-c", command, *arguments], stderr=terminal, env=environment, check=True)
        terminal.write(b".")
        return screen.read(1 << 16).decode()


def printed(*arguments):
    return subprocess.check_output(["onnx-opt", *arguments], text=True)


@pytest.fixture
def conv():
    """It has its weight in conv.data, and names that would command a terminal."""
    graph = 'g (float[batch,3,8,8] x) => (float[batch,4,6,6] "y\x1b[2J\x9b") { "y\x1b[2J\x9b" = Conv(x, w) }'
    model = model_of(graph, [numpy_helper.from_array(np.ones((4, 3, 3, 3), np.float32), "w")])
    model.producer_name = "maker"
    onnx.save(model, "conv.onnx", save_as_external_data=True, location="conv.data", size_threshold=0)
    return "conv.onnx"


def test_summary_fits_one_screen():
    summary = onnx_opt(EXAMPLE, "--pipeline=shrink", "-p", "rename-io", "--check", "--bench", "-o", "out.onnx")
    assert len(summary.splitlines()) <= 24 and max(map(len, summary.splitlines())) <= 120, summary
    for words in (r"nodes +48 +\d+ +-\d+%", "parameters", "input 'input_0' is new", "same results", r"median +\S+ .s"):
        assert re.search(words, summary), (words, summary)
    assert "\x1b" not in summary


def test_quiet_run_says_nothing():
    assert onnx_opt(EXAMPLE, "--pipeline=shrink", "--quiet") == ""


def test_terminal_gets_colours_unless_they_are_unwanted():
    assert "\x1b[0;32m" in on_terminal(EXAMPLE, "--pipeline=shrink")
    assert "\x1b" not in on_terminal(EXAMPLE, "--pipeline=shrink", NO_COLOR="1")


def test_slow_step_shows_progress():
    assert "\rload" in on_terminal(EXAMPLE, delay=3)


def test_hint_names_the_dim_that_is_worth_binding():
    dynamic = saved("dynamic", "g (float[batch,2] x) => (y) { s = Shape(x) y = ConstantOfShape(s) }")
    assert "from 'batch'; binding it" in onnx_opt(dynamic, "--pipeline=shrink")
    assert "hint" not in onnx_opt(dynamic, "--pipeline=shrink", "--input-shape=x:1,2")


def test_changes_are_printed_as_a_diff():
    diff = onnx_opt(EXAMPLE, "-p", "cse, constant-fold, cse", "--print-changed", "--quiet")
    assert re.search(r"\*\*\* Changed by constant-fold \*\*\*\n--- before\n\+\+\+ after\n@@ ", diff), diff


def test_dump_escapes_names_and_leaves_out_large_weights(conv):
    dump = printed(conv, "--quiet")
    assert "\x1b" not in dump and "\x9b" not in dump and "{...}" in dump
    assert "{...}" not in printed(conv, "--quiet", "--dump-limit=108")


def test_info_describes_a_model_without_its_data(conv):
    os.remove("conv.data")
    info = printed(conv, "--info")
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
    assert "7776" in printed(conv, "--info", "--input-shape=x:2,3,8,8")
