"""--check and --compare: what agrees, what does not, and what cannot be decided."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from models import onnx_opt, saved
from onnx import numpy_helper

SCALED = "g (float[N] x) => (float[N] y) <float k = {%s}> { y = Mul(x, k) }"
# Only the values of a weight say that the length must be 37.
ODD = """g (float[N] x) => (float[?] y) <float[1] s = {37}>
    { r = Floor(s) n = Cast<to = 7>(r) y = Reshape(x, n) }"""


def compared(first, second, *flags, status=0):
    return onnx_opt(saved("a", first), f"--compare={saved('b', second)}", *flags, status=status)


def checked(graph, *flags, status=0):
    Path("out.onnx").unlink(missing_ok=True)
    said = onnx_opt(saved("a", graph), "--check", "-o", "out.onnx", *flags, status=status)
    assert Path("out.onnx").exists() == (status == 0)
    return said


@pytest.fixture
def input_files():
    values = np.arange(37, dtype=np.float32)
    np.save("x.npy", values)
    np.savez_compressed("x.npz", x=values)
    onnx.save_tensor(numpy_helper.from_array(values, "x"), "x.pb")


def test_reals_agree_within_the_tolerance():
    assert "same results in 3 runs" in compared(SCALED % 1, SCALED % 1.0001)
    assert "'y' differs: element 0 was" in compared(SCALED % 1, SCALED % 1.01, status=2)
    compared(SCALED % 1, SCALED % 1.01, "--rtol=0.1")


def test_outputs_must_have_the_same_names():
    assert "the outputs differ" in compared(SCALED % 1, "g (float[N] x) => (float[N] z) { z = Neg(x) }", status=2)


def test_integers_are_exact():
    shifted = "g (int64[2] x) => (int64[2] y) <int64 k = {%d}> { y = Add(x, k) }"
    compared(shifted % 2**60, shifted % (2**60 + 1), status=2)


def test_nans_agree_with_each_other_only():
    root = "g (float[99] x) => (float[99] y) { y = Sqrt(x) }"
    compared(root, root)
    compared(root, "g (float[99] x) => (float[99] y) { a = Abs(x) y = Sqrt(a) }", status=2)


def test_one_size_is_not_enough():
    size = "g (float[N] x) => (int64 y) { y = %s }"
    compared(size % "Size(x)", size % "Constant<value_int = 2>()", status=2)


def test_noise_near_zero_is_judged_against_the_scale_of_the_output():
    noisy = "g (float x) => (float[3] y) <float[3] k = {1000, 2000, %s}> { y = Identity(k) }"
    assert "'y' was constant" in compared(noisy % 0, noisy % 0.01)


def test_output_that_is_all_nan_is_named():
    assert "'y' was all NaN" in checked(SCALED % "nan")


def test_sizes_and_indices_are_found_without_hints():
    checked("""g (int64[N] i, float[1,1,L] x) => (float[N] y, float[1,1,?] z)
        <float[3] t = {1, 2, 3}, int64[3] s = {1, 1, 300}>
        { y = Gather(t, i) w = ConstantOfShape<value = float[1] {1}>(s) z = Conv(x, w) }""")


def test_size_that_is_not_found_can_be_given():
    assert "--test-shape" in checked(ODD, status=3)
    checked(ODD, "--test-shape=x:37")


def test_bad_shape_is_refused():
    assert "no input is named 'xx'; did you mean 'x'?" in checked(ODD, "--test-shape=xx:74", status=1)
    assert "expected NAME:D0" in checked(ODD, "--test-shape=x:many", status=1)


@pytest.mark.parametrize("given", ["x.npy", "x=x.npy", "x.npz", "x.pb"])
def test_input_can_be_given(input_files, given):
    checked(ODD, f"--test-input={given}")


def test_truncated_input_is_refused(input_files):
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    assert "may be truncated" in checked(ODD, "--test-input=cut.npy", status=1)


def test_random_model_has_no_verdict():
    assert "the model is random" in checked("g (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }", status=3)


def test_model_that_does_not_load_has_no_verdict():
    assert "does not load the original" in checked("g (float x) => (float y) { y = Unheard(x) }", status=3)


def test_model_that_crashes_the_runtime_has_no_verdict():
    trap = "g (int64 x) => (int64 y) <int64 a = {-9223372036854775808}, int64 b = {-1}> { y = Div(a, b) }"
    assert "the runtime crashed" in checked(trap, status=3)


def test_sizes_that_give_nothing_but_nan_are_passed_over():
    assert "warning" not in checked("""g (float[N] x) => (float y) <int64 k = {60}>
        { n = Size(x) d = Sub(n, k) f = Cast<to = 1>(d) y = Sqrt(f) }""")


def test_interface_is_followed_through_a_cut_a_rename_and_fixed_dims():
    chain = "g (float[N,2] x) => (float[N,2] y) { a = Exp(x) b = Log(a) c = Tanh(b) y = Neg(c) }"
    steps = "fix-dims: {dims: {N: 7}}, extract-subgraph: {inputs: [a], outputs: [c]}, rename-io, include: shrink"
    said = checked(chain, "-p", steps)
    assert "output_0" in said and "warning" not in said
