# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Faults that large neighbours, tame inputs or an untaken branch could hide."""

from pathlib import Path

import numpy as np
from models import onnx_opt, saved


def compared(graph, right, wrong, *flags, status=2, **weights):
    first, second = saved("a", graph % right, **weights), saved("b", graph % wrong, **weights)
    return onnx_opt(first, f"--compare={second}", *flags, status=status)


# Scores beside boxes, and logits beside masked ones.
DETECTOR = "g (float[1,20,6] x) => (float[1,20,6] y) { s = Sigmoid(x) y = Mul(s, %s) }"
units = np.float32([600, 600, 600, 600, 1, 1])
compared(DETECTOR, "units", "others", units=units, others=units * np.float32([1, 1, 1, 1, 1.05, 1.05]))
MASKED = "g (float[4,8] x) => (float[4,8] y) { s = %s(x) y = Add(s, mask) }"
mask = np.float32([0] * 3 + [-1e9] * 5)
for flags in ([], ["--min-snr=40"], ["--min-cosine=0.9"]):
    compared(MASKED, "Identity", "Neg", *flags, mask=mask)

# A flag takes both values, whatever its name.
BRANCHES = """g (float[3] x, bool NAME) => (float[3] y) { y = If(NAME) <
    then_branch = t () => (float[3] a) { a = %s(x) }, else_branch = e () => (float[3] b) { b = %s(x) }> }"""
for name in ("c", "use_cache_branch"):
    for wrong in (("Abs", "Neg"), ("Neg", "Abs")):
        compared(BRANCHES.replace("NAME", name), ("Neg", "Neg"), wrong)

RARE = """g (float[3] x) => (float[3] y) <float far = {1e6}> { m = ReduceMax<keepdims = 0>(x) c = Greater(m, far)
    [rare] y = If(c) <then_branch = t () => (float[3] a) { a = %s(x) },
                     else_branch = e () => (float[3] b) { b = Neg(x) }> }"""
assert "no run took the then branch of If 'rare'" in compared(RARE, "Neg", "Abs", status=0)

# Integers are not just 0 and 1, lengths differ, and positions do not always start at 0.
compared("g (int64[8] x) => (int64[8] y) <int64 three = {3}, int64 four = {4}> { y = Mod(x, %s) }", "three", "four")
compared("g (uint8[64] x) => (float[64] y) { c = Cast<to = %d>(x) y = Cast<to = 1>(c) }", 2, 3)
compared("g (float[2,9] x, int64[2] lengths) => (int64[1] y) { y = %s(lengths) }", "ReduceMax", "ReduceMin")
compared(
    "g (int64[1,4] position_ids) => (int64[1,4] y) { y = Identity(%s) }",
    "position_ids",
    "count",
    count=np.arange(4)[None],
)

EMPTY = "g (float[N,4] x) => (float[N,4] y) { y = %s(x) }"
assert "'y' was empty" in compared(EMPTY, "Neg", "Abs", "--test-shape=x:0,4", status=0)

# The original squares in float16 and overflows there, but not in the runtime. The fused form never does.
overflowing = saved(
    "a",
    """g (float16[2,8] x) => (float16[2,8] y) <int64[1] last = {-1}> {
    large = Mul(x, gain) square = Mul(large, large) mean = ReduceMean(square, last)
    root = Sqrt(mean) y = Div(large, root) }""",
    23,
    gain=np.float16([1000]),
)
fused = saved(
    "b",
    "g (float16[2,8] x) => (float16[2,8] y) { large = Mul(x, gain) y = RMSNormalization<epsilon = 0.0>(large, ones) }",
    23,
    gain=np.float16([1000]),
    ones=np.ones(8, np.float16),
)
assert "the original itself goes wrong" in onnx_opt(overflowing, f"--compare={fused}")
onnx_opt(fused, f"--compare={overflowing}", status=2)

# A sample may lack the batch axis, and labels may lie beside it.
model = saved("a", "g (float[1,3,4] x) => (float[1,3,4] y) { y = Neg(x) }")
Path("samples").mkdir()
np.save("samples/first.npy", np.ones((3, 4), np.float32))
np.savez("samples/labels.npz", labels=[1])
assert "same results in 1 run" in onnx_opt(model, "--check", "--samples=samples", "-o", "out.onnx")
np.save("samples/second.npy", np.ones((5, 3, 4), np.float32))
assert "save each row of a stack" in onnx_opt(model, "--check", "--samples=samples", "-o", "out.onnx", status=1)
