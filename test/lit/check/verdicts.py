# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""--check and --compare: what agrees, what does not, and what cannot be decided."""

from pathlib import Path

import numpy as np
import onnx
from models import onnx_opt, saved
from onnx import numpy_helper


def compared(first, second, *flags, status=0):
    return onnx_opt(saved("a", first), f"--compare={saved('b', second)}", *flags, status=status)


def checked(graph, *flags, status=0):
    Path("out.onnx").unlink(missing_ok=True)
    said = onnx_opt(saved("a", graph), "--check", "-o", "out.onnx", *flags, status=status)
    assert Path("out.onnx").exists() == (status == 0)
    return said


scaled = "g (float[N] x) => (float[N] y) <float k = {%s}> { y = Mul(x, k) }"
assert "same results in 3 runs" in compared(scaled % 1, scaled % 1.0001)
assert "'y' differs: element 0 was" in compared(scaled % 1, scaled % 1.01, status=2)
compared(scaled % 1, scaled % 1.01, "--rtol=0.1")
assert "the outputs differ" in compared(scaled % 1, "g (float[N] x) => (float[N] z) { z = Neg(x) }", status=2)

# Integers are exact, NaNs agree with each other only, and one size is not enough.
shifted = "g (int64[2] x) => (int64[2] y) <int64 k = {%d}> { y = Add(x, k) }"
compared(shifted % 2**60, shifted % (2**60 + 1), status=2)
root = "g (float[99] x) => (float[99] y) { y = Sqrt(x) }"
compared(root, root)
compared(root, "g (float[99] x) => (float[99] y) { a = Abs(x) y = Sqrt(a) }", status=2)
size = "g (float[N] x) => (int64 y) { y = %s }"
compared(size % "Size(x)", size % "Constant<value_int = 2>()", status=2)

# Noise near zero is judged against the output's scale.
noisy = "g (float x) => (float[3] y) <float[3] k = {1000, 2000, %s}> { y = Identity(k) }"
assert "'y' was constant" in compared(noisy % 0, noisy % 0.01)
assert "'y' was all NaN" in checked(scaled % "nan")

# Sizes and indices that the model accepts are found without hints.
checked("""g (int64[N] i, float[1,1,L] x) => (float[N] y, float[1,1,?] z)
    <float[3] t = {1, 2, 3}, int64[3] s = {1, 1, 300}>
    { y = Gather(t, i) w = ConstantOfShape<value = float[1] {1}>(s) z = Conv(x, w) }""")
# Only the values of a weight say that the length must be 37.
odd = """g (float[N] x) => (float[?] y) <float[1] s = {37}>
    { r = Floor(s) n = Cast<to = 7>(r) y = Reshape(x, n) }"""
assert "--test-shape" in checked(odd, status=3)
checked(odd, "--test-shape=x:37")
assert "no input is named 'xx'; did you mean 'x'?" in checked(odd, "--test-shape=xx:74", status=1)
assert "expected NAME:D0" in checked(odd, "--test-shape=x:many", status=1)

values = np.arange(37, dtype=np.float32)
np.save("x.npy", values)
np.savez_compressed("x.npz", x=values)
onnx.save_tensor(numpy_helper.from_array(values, "x"), "x.pb")
for given in ("x.npy", "x=x.npy", "x.npz", "x.pb"):
    checked(odd, f"--test-input={given}")
Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
assert "may be truncated" in checked(odd, "--test-input=cut.npy", status=1)

assert "the model is random" in checked("g (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }", status=3)
assert "does not load the original" in checked("g (float x) => (float y) { y = Unheard(x) }", status=3)
trap = "g (int64 x) => (int64 y) <int64 a = {-9223372036854775808}, int64 b = {-1}> { y = Div(a, b) }"
assert "the runtime crashed" in checked(trap, status=3)

# Sizes that give nothing but NaN are passed over.
assert "warning" not in checked("""g (float[N] x) => (float y) <int64 k = {60}>
    { n = Size(x) d = Sub(n, k) f = Cast<to = 1>(d) y = Sqrt(f) }""")

# The interface is followed through a cut, a rename and fixed dims.
chain = "g (float[N,2] x) => (float[N,2] y) { a = Exp(x) b = Log(a) c = Tanh(b) y = Neg(c) }"
steps = "fix-dims: {dims: {N: 7}}, extract-subgraph: {inputs: [a], outputs: [c]}, rename-io, include: shrink"
said = checked(chain, "-p", steps)
assert "output_0" in said and "warning" not in said
