"""Made-up inputs have sizes that the model takes, and values that a caller would give."""

import numpy as np
import pytest
from models import onnx_opt, reported, saved
from seeded import normal

PAST = "ps = Shape(past_key) p = Gather(ps, two) "


def assert_runs(graph, **weights):
    said = onnx_opt(saved("a", graph, **weights), "--check", "-o", "out.onnx")
    assert "same results" in said and "warning" not in said, said


def is_noticed(inputs, condition, extra_outputs="", extra_nodes=""):
    """Whether a check has a run in which `condition`, some nodes that give the bool `c`, holds."""
    graph = f"""g ({inputs}) => (bool y{extra_outputs})
        <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64[1] first = {{0}}> {{
        {condition} %s {extra_nodes} }}"""
    watching = saved("a", graph % "y = Identity(c)")
    blind = saved("b", graph % "n = Not(c) y = And(c, n)")
    try:
        onnx_opt(watching, f"--compare={blind}", status=2)
    except AssertionError:
        onnx_opt(watching, f"--compare={blind}")
        return False
    return True


def is_noticed_in_decoder(condition):
    return is_noticed(
        "int64[B,S] input_ids, int64[B,T] attention_mask, int64[B,S] position_ids, float[B,2,P,4] past_key",
        condition,
        ", float[B,2,?,4] present_key",
        """s = Shape(input_ids) b = Gather(s, first) l = Shape<start = 1>(input_ids)
        h = Constant<value_ints = [2]>() d = Constant<value_ints = [4]>() size = Concat<axis = 0>(b, h, l, d)
        new = ConstantOfShape<value = float[1] {7}>(size) present_key = Concat<axis = 2>(past_key, new)""",
    )


def test_channels_follow_from_a_weight_and_the_size_from_a_table_of_patches():
    assert_runs(
        """g (float[B,C,H,W] x) => (float[B,8,?] y) <int64[3] flat = {0, 0, -1}>
        { p = Conv<strides = [16, 16]>(x, w) f = Reshape(p, flat) y = Add(f, table) }""",
        w=normal(8, 3, 16, 16),
        table=normal(1, 8, 196),
    )


def test_length_follows_from_a_reshape():
    assert_runs("g (float[N] x) => (float[?,?] y) <int64[2] s = {-1, 37}> { y = Reshape(x, s) }")


def test_length_follows_from_a_matmul():
    assert_runs("g (float[N,K] x) => (float[N,4] y) { y = MatMul(x, w) }", w=normal(77, 4))


def test_input_of_unknown_rank_gets_one_that_works():
    assert_runs(
        """g (float[] x) => (float[] y) <int64[1] from = {1}, int64[1] to = {9}, int64[1] axis = {2}>
        { y = Slice(x, from, to, axis) }"""
    )


def test_only_one_of_the_known_rates_has_a_length_that_is_tried():
    assert_runs("""g (float[1,N] x, int64 rate) => (float[?] y)
        <int64 low = {8000}, int64 high = {16000}, float[1] odd = {37}, float[1] even = {256}>
        { a = Equal(rate, low) b = Equal(rate, high) none = Sub(odd, odd) l = Where(a, odd, none) s = Where(b, even, l)
          r = Floor(s) n = Cast<to = 7>(r) y = Reshape(x, n) }""")


def test_setting_also_takes_a_number_that_the_model_does_not_test_for():
    assert is_noticed("int64 mode", "c = Equal(mode, two)")
    assert is_noticed("int64 mode", "k = Equal(mode, two) c = Not(k)")


def test_masks_hold_zeros_and_ones_and_some_have_padding():
    mask = "int64[B,S] ids, int64[B,S] attention_mask"
    assert is_noticed(mask, "m = ReduceMin<keepdims = 0>(attention_mask) c = Equal(m, zero)")
    assert not is_noticed(mask, "m = ReduceMax<keepdims = 0>(attention_mask) k = Equal(m, one) c = Not(k)")


def test_decoder_runs_with_an_empty_cache_and_with_a_filled_one():
    assert is_noticed_in_decoder(PAST + "c = Equal(p, zero)")
    assert is_noticed_in_decoder(PAST + "c = Greater(p, zero)")


def test_positions_start_where_the_cache_ends():
    starts_elsewhere = "m = ReduceMin<keepdims = 0>(position_ids) k = Equal(m, p) c = Not(k)"
    assert not is_noticed_in_decoder(PAST + starts_elsewhere)


def test_mask_covers_the_cache_and_the_new_tokens():
    covers_less = """ms = Shape(attention_mask) t = Gather(ms, one) is = Shape(input_ids) i = Gather(is, one)
        all = Add(p, i) k = Equal(t, all) c = Not(k)"""
    assert not is_noticed_in_decoder(PAST + covers_less)


def test_decoder_goes_on_with_the_cache_that_it_gave():
    has_made_up_cache = "f = Cast<to = 7>(past_key) m = ReduceMin<keepdims = 0>(f) c = Less(m, two)"
    assert not is_noticed_in_decoder(has_made_up_cache)


def test_token_ids_reach_the_whole_table():
    lookup = "g (int64[B,S] ids) => (float[B,S] y) { y = Gather(table, ids) }"
    table = normal(1000)
    changed = np.where(np.arange(1000) < 500, table, 0)
    onnx_opt(saved("a", lookup, table=table), "--compare=" + saved("b", lookup, table=changed), status=2)


@pytest.mark.parametrize(
    ("graph", "flag"),
    [
        ("g (float x) => (float y) { y = Unheard(x) }", "--custom-op-library"),
        ("g (complex64[2] x) => (complex64[2] y) { y = Identity(x) }", "--runtime-library"),
        ("g (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }", "--test-input"),
    ],
)
def test_without_a_verdict_a_note_names_the_flag_that_would_give_one(graph, flag):
    _, said = reported(saved("a", graph), "--check", "-o", "out.onnx", status=3)
    assert flag in said and "model.onnx" not in said, said
