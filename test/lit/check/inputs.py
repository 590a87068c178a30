# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Made-up inputs have sizes that the model takes, and values that a caller would give."""

import numpy as np
from models import onnx_opt, reported, saved

random = np.random.default_rng(0)


def reals(*shape):
    return random.standard_normal(shape).astype(np.float32)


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


# Channels follow from a weight, and height and width from a table with a row for each patch.
assert_runs(
    """g (float[B,C,H,W] x) => (float[B,8,?] y) <int64[3] flat = {0, 0, -1}>
    { p = Conv<strides = [16, 16]>(x, w) f = Reshape(p, flat) y = Add(f, table) }""",
    w=reals(8, 3, 16, 16),
    table=reals(1, 8, 196),
)
assert_runs("g (float[N] x) => (float[?,?] y) <int64[2] s = {-1, 37}> { y = Reshape(x, s) }")
assert_runs("g (float[N,K] x) => (float[N,4] y) { y = MatMul(x, w) }", w=reals(77, 4))

# An input of unknown rank gets one that works.
assert_runs(
    """g (float[] x) => (float[] y) <int64[1] from = {1}, int64[1] to = {9}, int64[1] axis = {2}>
    { y = Slice(x, from, to, axis) }"""
)

# Only one of the rates that the model knows has a length that is tried.
assert_runs("""g (float[1,N] x, int64 rate) => (float[?] y)
    <int64 low = {8000}, int64 high = {16000}, float[1] odd = {37}, float[1] even = {256}>
    { a = Equal(rate, low) b = Equal(rate, high) none = Sub(odd, odd) l = Where(a, odd, none) s = Where(b, even, l)
      r = Floor(s) n = Cast<to = 7>(r) y = Reshape(x, n) }""")

# A setting also takes a number that the model does not test for.
assert is_noticed("int64 mode", "c = Equal(mode, two)")
assert is_noticed("int64 mode", "k = Equal(mode, two) c = Not(k)")

# Masks hold zeros and ones, and some have padding.
mask = "int64[B,S] ids, int64[B,S] attention_mask"
assert is_noticed(mask, "m = ReduceMin<keepdims = 0>(attention_mask) c = Equal(m, zero)")
assert not is_noticed(mask, "m = ReduceMax<keepdims = 0>(attention_mask) k = Equal(m, one) c = Not(k)")

# A decoder starts with an empty cache, and goes on with the one that it gave.
decoder = "int64[B,S] input_ids, int64[B,T] attention_mask, int64[B,S] position_ids, float[B,2,P,4] past_key"
gives_cache = (
    ", float[B,2,?,4] present_key",
    """s = Shape(input_ids) b = Gather(s, first) l = Shape<start = 1>(input_ids)
    h = Constant<value_ints = [2]>() d = Constant<value_ints = [4]>() size = Concat<axis = 0>(b, h, l, d)
    new = ConstantOfShape<value = float[1] {7}>(size) present_key = Concat<axis = 2>(past_key, new)""",
)
past = "ps = Shape(past_key) p = Gather(ps, two) "
assert is_noticed(decoder, past + "c = Equal(p, zero)", *gives_cache)
assert is_noticed(decoder, past + "c = Greater(p, zero)", *gives_cache)
starts_elsewhere = "m = ReduceMin<keepdims = 0>(position_ids) k = Equal(m, p) c = Not(k)"
assert not is_noticed(decoder, past + starts_elsewhere, *gives_cache)
covers_less = """ms = Shape(attention_mask) t = Gather(ms, one) is = Shape(input_ids) i = Gather(is, one)
    all = Add(p, i) k = Equal(t, all) c = Not(k)"""
assert not is_noticed(decoder, past + covers_less, *gives_cache)
has_made_up_cache = """f = Cast<to = 7>(past_key) m = ReduceMin<keepdims = 0>(f) c = Less(m, two)"""
assert not is_noticed(decoder, has_made_up_cache, *gives_cache)

# Token ids reach the whole table.
lookup = "g (int64[B,S] ids) => (float[B,S] y) { y = Gather(table, ids) }"
table = reals(1000)
changed = np.where(np.arange(1000) < 500, table, 0)
onnx_opt(saved("a", lookup, table=table), "--compare=" + saved("b", lookup, table=changed), status=2)

# Without a verdict, a note names the flag that would give one.
for graph, flag in {
    "g (float x) => (float y) { y = Unheard(x) }": "--custom-op-library",
    "g (complex64[2] x) => (complex64[2] y) { y = Identity(x) }": "--runtime-library",
    "g (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }": "--test-input",
}.items():
    report, said = reported(saved("a", graph), "--check", "-o", "out.onnx", status=3)
    assert flag in said and "model.onnx" not in said, said
