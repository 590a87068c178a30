"""The summary starts with what was achieved, what repeats is said once, and --info ends with commands that work."""

import subprocess

import numpy as np
import pytest
from models import onnx_opt, reported, saved
from seeded import normal


def info(model):
    return subprocess.check_output(["onnx-opt", model, "--info"], text=True)


def first_lines(*arguments):
    return [line.strip() for line in onnx_opt(*arguments, "-o", "out.onnx").splitlines() if line.startswith("  ")][:3]


def decoder():
    """The last three blocks show their weights, so they cannot be fused."""
    block = """k{0} = Transpose<perm=[0,1,3,2]>(block_{0}_key) s{0} = MatMul(h{0}, k{0}) w{0} = Softmax(s{0})
        h{1} = MatMul(w{0}, block_{0}_value)"""
    caches = "".join(f", float[1,2,P,4] block_{n}_{part}" for n in range(5) for part in ("key", "value"))
    shown = "".join(f", float[1,2,3,P] w{n}" for n in range(2, 5))
    nodes = " ".join(block.format(n, n + 1) for n in range(5))
    return saved("decoder", f"g (float[1,2,3,4] h0 {caches}) => (float[1,2,3,4] h5 {shown}) {{ {nodes} }}")


def tables():
    return saved(
        "tables",
        "g (int64[N] x) => (float[N,512] y) { a = Gather(t, x) b = Gather(u, x) c = Add(a, b) y = MatMul(c, w) }",
        t=normal(64, 512),
        u=normal(64, 512),
        w=normal(512, 512),
    )


def odd():
    return saved(
        "it's $(odd)",
        """g (float16[1,3,8,8] "a: b", bool "use it") => (float16[1,64,6,6] y) { c = Conv("a: b", w)
        y = If("use it") <then_branch = t () => (float16[1,64,6,6] p) { p = Relu(c) },
                          else_branch = e () => (float16[1,64,6,6] q) { q = Neg(c) }> }""",
        w=normal(64, 3, 3, 3, dtype=np.float16),
    )


def frozen():
    return saved("frozen", "g (float[1,4] x) => (float[1,4] y) { y = Relu(x) }")


def test_summary_starts_with_the_fused_blocks():
    lines = first_lines(decoder(), "--pipeline=transformer")
    assert lines[0] == "2 of 5 attention blocks fused; --remarks says why not all"


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("--stats", "something else reads the scores or the weights"),
        ("--keep=op:Softmax", "it is kept"),
        ("--skip=fuse-attention", "it is skipped"),
        ("--target=onnxruntime@1.17", ""),
    ],
)
def test_remarks_have_the_reason_that_the_summary_promises(flag, reason):
    said = onnx_opt(decoder(), "--pipeline=transformer", "--remarks", "--no-check", flag, "-o", "out.onnx")
    assert any("remark: fuse-attention: " in line and reason in line for line in said.splitlines()), said


def test_summary_says_when_nothing_was_gained():
    assert first_lines(decoder(), "--pipeline=shrink")[0].startswith("as many nodes")


def test_numbered_inputs_change_in_one_line():
    lines = first_lines(decoder(), "-p", "fix-dims: {dims: {P: 7}}")
    assert "input 'block_{0..4}_key': float[1,2,P,4] -> float[1,2,7,4]" in lines


def test_repeated_remark_is_said_once():
    report, said = reported(decoder(), "--pipeline=transformer", "--remarks", "-o", "out.onnx")
    assert said.count("something else reads the scores") == 1, said
    assert "fuse-attention: Softmax 'w2', Softmax 'w3' and 1 more: " in said, said
    assert report["headlines"][0].startswith("2 of 5")


def test_info_lists_numbered_inputs_once():
    names = [line.split()[0] for line in info(decoder()).splitlines() if "5 of them" in line]
    assert names == ["block_{0..4}_key", "block_{0..4}_value"]


def test_summary_tells_what_is_left_uncompressed():
    lines = first_lines(tables(), "--pipeline=w8", "--set=compress.exclude-ops=Gather")
    assert "256.0 KiB left in float32: 2 embedding tables (excluded)" in lines, lines


def test_summary_tells_what_is_narrowed_and_what_is_left():
    lines = first_lines(tables(), "--pipeline=fp16", "--set=narrow-floats.keep-ops=Gather")
    assert lines[0] == "512.0 KiB of weights now in float16; 256.0 KiB left in float32", lines


@pytest.mark.parametrize(
    ("make", "wanted"),
    [
        (decoder, ["transformer"]),
        (tables, ["dynamic-int8"]),
        (frozen, ["x:batch,4"]),
        (odd, ["bind-inputs", "preprocess", "convert-types"]),
    ],
)
def test_info_ends_with_commands_that_work(make, wanted):
    commands = info(make()).split("worth trying:\n")[1]
    assert all(word in commands for word in wanted), commands
    subprocess.run(["sh", "-e", "-c", commands], check=True)
