"""Faults that large neighbours, tame inputs or an untaken branch could hide."""

from pathlib import Path

import numpy as np
import pytest
from models import onnx_opt, saved


def compared(graph, right, wrong, *flags, status=2, **weights):
    first, second = saved("a", graph % right, **weights), saved("b", graph % wrong, **weights)
    return onnx_opt(first, f"--compare={second}", *flags, status=status)


def test_boxes_do_not_hide_wrong_scores():
    detector = "g (float[1,20,6] x) => (float[1,20,6] y) { s = Sigmoid(x) y = Mul(s, %s) }"
    units = np.float32([600, 600, 600, 600, 1, 1])
    compared(detector, "units", "others", units=units, others=units * np.float32([1, 1, 1, 1, 1.05, 1.05]))


@pytest.mark.parametrize("flags", [[], ["--min-snr=40"], ["--min-cosine=0.9"]], ids=str)
def test_masked_logits_do_not_hide_wrong_ones(flags):
    masked = "g (float[4,8] x) => (float[4,8] y) { s = %s(x) y = Add(s, mask) }"
    compared(masked, "Identity", "Neg", *flags, mask=np.float32([0] * 3 + [-1e9] * 5))


@pytest.mark.parametrize("wrong", [("Abs", "Neg"), ("Neg", "Abs")], ids=["then", "else"])
@pytest.mark.parametrize("name", ["c", "use_cache_branch"])
def test_flag_takes_both_values_whatever_its_name(name, wrong):
    branches = """g (float[3] x, bool NAME) => (float[3] y) { y = If(NAME) <
        then_branch = t () => (float[3] a) { a = %s(x) }, else_branch = e () => (float[3] b) { b = %s(x) }> }"""
    compared(branches.replace("NAME", name), ("Neg", "Neg"), wrong)


def test_untaken_branch_is_named():
    rare = """g (float[3] x) => (float[3] y) <float far = {1e6}> { m = ReduceMax<keepdims = 0>(x) c = Greater(m, far)
        [rare] y = If(c) <then_branch = t () => (float[3] a) { a = %s(x) },
                          else_branch = e () => (float[3] b) { b = Neg(x) }> }"""
    assert "no run took the then branch of If 'rare'" in compared(rare, "Neg", "Abs", status=0)


def test_integers_are_not_just_0_and_1():
    compared("g (int64[8] x) => (int64[8] y) <int64 three = {3}, int64 four = {4}> { y = Mod(x, %s) }", "three", "four")
    compared("g (uint8[64] x) => (float[64] y) { c = Cast<to = %d>(x) y = Cast<to = 1>(c) }", 2, 3)


def test_lengths_differ():
    compared("g (float[2,9] x, int64[2] lengths) => (int64[1] y) { y = %s(lengths) }", "ReduceMax", "ReduceMin")


def test_positions_do_not_always_start_at_0():
    graph = "g (int64[1,4] position_ids) => (int64[1,4] y) { y = Identity(%s) }"
    compared(graph, "position_ids", "count", count=np.arange(4)[None])


def test_empty_output_is_named():
    graph = "g (float[N,4] x) => (float[N,4] y) { y = %s(x) }"
    assert "'y' was empty" in compared(graph, "Neg", "Abs", "--test-shape=x:0,4", status=0)


def test_overflow_is_excused_only_in_the_original():
    """One model squares in float16 and overflows there, but not in the runtime. The fused form never does."""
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
        """g (float16[2,8] x) => (float16[2,8] y) {
        large = Mul(x, gain) y = RMSNormalization<epsilon = 0.0>(large, ones) }""",
        23,
        gain=np.float16([1000]),
        ones=np.ones(8, np.float16),
    )
    assert "the original itself goes wrong" in onnx_opt(overflowing, f"--compare={fused}")
    onnx_opt(fused, f"--compare={overflowing}", status=2)


def test_sample_may_lack_the_batch_axis_and_have_labels_beside_it():
    model = saved("a", "g (float[1,3,4] x) => (float[1,3,4] y) { y = Neg(x) }")
    Path("samples").mkdir()
    np.save("samples/first.npy", np.ones((3, 4), np.float32))
    np.savez("samples/labels.npz", labels=[1])
    assert "same results in 1 run" in onnx_opt(model, "--check", "--samples=samples", "-o", "out.onnx")
    np.save("samples/second.npy", np.ones((5, 3, 4), np.float32))
    assert "save each row of a stack" in onnx_opt(model, "--check", "--samples=samples", "-o", "out.onnx", status=1)


def test_reals_reach_the_bounds_that_either_model_names():
    clipped = "g (float[32] x) => (float[32] y) <float high = {20}> { y = %s }"
    compared(clipped, "Min(x, high)", "Identity(x)")
    compared(clipped, "Identity(x)", "Min(x, high)")


def test_reals_meet_a_threshold_exactly():
    compared("g (float[64] x) => (bool[64] y) <float t = {0.5}> { y = %s(x, t) }", "Less", "LessOrEqual")


def test_branch_on_the_sign_of_the_data_is_taken():
    signed = """g (float[64] x) => (float[64] y) <float zero = {0}> { m = ReduceMin<keepdims = 0>(x)
        c = Greater(m, zero)
        y = If(c) <then_branch = t () => (float[64] a) { a = %s(x) }, else_branch = e () => (float[64] b)
        { b = Neg(x) }> }"""
    compared(signed, "Neg", "Abs")


def test_integers_go_below_zero():
    compared("g (int64[16] x) => (int64[16] y) { y = %s(x) }", "Abs", "Identity")


def test_lengths_pass_the_bounds_that_a_model_names():
    cut = "g (float[1,N] x) => (float[1,?] y) { y = Slice(x, start, %s, axis) }"
    compared(cut, "all", "some", start=np.int64([0]), axis=np.int64([1]), all=np.int64([2**31]), some=np.int64([100]))


def test_axes_of_one_name_get_different_lengths():
    compared("g (float[n] a, float[n] b) => (int64[1] y) { y = Shape(%s) }", "a", "b")


def test_flags_are_independent():
    compared("g (bool a, bool b, bool c) => (bool y) { y = Not(%s) }", "b", "c")


def test_last_rows_of_a_large_table_are_looked_up():
    whole = np.ones((70000, 1), np.float32)
    lookup = "g (int64[256] x) => (float[256,1] y) { y = Gather(%s, x) }"
    compared(lookup, "whole", "part", whole=whole, part=whole * (np.arange(70000) < 60000)[:, None])


def test_default_is_overridden():
    compared(
        "g (float[4] x, float[1] bias) => (float[4] y) { y = %s }", "Add(x, bias)", "Identity(x)", bias=np.float32([0])
    )


@pytest.mark.parametrize("flags", [[], ["--min-snr=6"]], ids=str)
def test_offset_does_not_hide_the_signal(flags):
    compared("g (float[64] x) => (float[64] y) <float sea = {101325}> { y = %s(sea, x) }", "Add", "Sub", *flags)


def test_model_that_takes_fewer_shapes_has_another_interface():
    assert "against float[1,4]" in compared("g (float[%s,4] x) => (float[?,4] y) { y = Neg(x) }", "N", "1")
