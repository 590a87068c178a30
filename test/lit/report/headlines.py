# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""The summary starts with what was achieved, what repeats is said once, and --info ends with commands that work."""

import subprocess

import numpy as np
from compressed import normal
from models import onnx_opt, reported, saved


def info(model):
    return subprocess.check_output(["onnx-opt", model, "--info"], text=True)


def first_lines(*arguments):
    return [line.strip() for line in onnx_opt(*arguments, "-o", "out.onnx").splitlines() if line.startswith("  ")][:3]


# The last three blocks show their weights, so they cannot be fused.
BLOCK = """k{0} = Transpose<perm=[0,1,3,2]>(block_{0}_key) s{0} = MatMul(h{0}, k{0}) w{0} = Softmax(s{0})
    h{1} = MatMul(w{0}, block_{0}_value)"""
caches = "".join(f", float[1,2,P,4] block_{n}_{part}" for n in range(5) for part in ("key", "value"))
shown = "".join(f", float[1,2,3,P] w{n}" for n in range(2, 5))
nodes = " ".join(BLOCK.format(n, n + 1) for n in range(5))
decoder = saved("decoder", f"g (float[1,2,3,4] h0 {caches}) => (float[1,2,3,4] h5 {shown}) {{ {nodes} }}")
assert first_lines(decoder, "--pipeline=transformer")[0] == "2 of 5 attention blocks fused; --remarks says why not all"
assert first_lines(decoder, "--pipeline=shrink")[0].startswith("as many nodes")
assert "input 'block_{0..4}_key': float[1,2,P,4] -> float[1,2,7,4]" in first_lines(
    decoder, "-p", "fix-dims: {dims: {P: 7}}"
)
report, said = reported(decoder, "--pipeline=transformer", "--remarks", "-o", "out.onnx")
assert (
    said.count("something else reads the scores") == 1
    and "fuse-attention: Softmax 'w2', Softmax 'w3' and 1 more: " in said
), said
assert report["headlines"][0].startswith("2 of 5")
assert [line.split()[0] for line in info(decoder).splitlines() if "5 of them" in line] == [
    "block_{0..4}_key",
    "block_{0..4}_value",
]

tables = saved(
    "tables",
    "g (int64[N] x) => (float[N,512] y) { a = Gather(t, x) b = Gather(u, x) c = Add(a, b) y = MatMul(c, w) }",
    t=normal(64, 512),
    u=normal(64, 512),
    w=normal(512, 512),
)
lines = first_lines(tables, "--pipeline=w8", "--set=compress.exclude-ops=Gather")
assert "256.0 KiB left in float32: 2 embedding tables (excluded)" in lines, lines
lines = first_lines(tables, "--pipeline=fp16", "--set=narrow-floats.keep-ops=Gather")
assert lines[0] == "512.0 KiB of weights now in float16; 256.0 KiB left in float32", lines

odd = saved(
    "it's $(odd)",
    """g (float16[1,3,8,8] "a: b", bool "use it") => (float16[1,64,6,6] y) { c = Conv("a: b", w)
    y = If("use it") <then_branch = t () => (float16[1,64,6,6] p) { p = Relu(c) }, else_branch = e ()
    => (float16[1,64,6,6] q) { q = Neg(c) }> }""",
    w=normal(64, 3, 3, 3, dtype=np.float16),
)
frozen = saved("frozen", "g (float[1,4] x) => (float[1,4] y) { y = Relu(x) }")
for model, wanted in [
    (decoder, ["transformer"]),
    (tables, ["dynamic-int8"]),
    (frozen, ["x:batch,4"]),
    (odd, ["bind-inputs", "preprocess", "convert-types"]),
]:
    commands = info(model).split("worth trying:\n")[1]
    assert all(word in commands for word in wanted), commands
    subprocess.run(["sh", "-e", "-c", commands], check=True)
