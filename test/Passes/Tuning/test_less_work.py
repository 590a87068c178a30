"""Encoders compute only the positions that their outputs need, and give the same for any mask."""

import itertools

import agree
import numpy as np
import pytest
from compressed import build
from models import optimized
from seeded import normal, rng

MASKINGS = {
    "added": "scores{n} = Add(raw{n}, bias)",
    "filled": "scores{n} = Where(shown, raw{n}, lowest)",
    "too weak": "scores{n} = Add(raw{n}, slight)",
}
HEADS = {
    "first": "y = Gather<axis=1>(x2, zero)",
    "first of a slice": "y = Slice(x2, at0, at1, at1)",
    "last": "y = Gather<axis=1>(x2, minus)",
    "pooled": "column = Unsqueeze(flags, at2) kept = Mul(x2, column) y = ReduceSum(kept, at1)",
    "unmasked mean": "y = ReduceMean(x2, at1)",
    "all": "y = Identity(x2)",
}


def encoder(masking, head):
    def layer(n):
        heads = " ".join(
            f"{x}p{n} = MatMul(x{n}, w{x}) {x}0{n} = Add({x}p{n}, gain) {x}1{n} = Reshape({x}0{n}, apart) "
            f"{x}{n} = Transpose<perm={perm}>({x}1{n})"
            for x, perm in [("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3])]
        )
        return f"""{heads} raw{n} = MatMul(q{n}, k{n}) {MASKINGS[masking].format(n=n)} shares{n} = Softmax(scores{n})
            mixed{n} = MatMul(shares{n}, v{n}) back{n} = Transpose<perm=[0,2,1,3]>(mixed{n})
            o{n} = Reshape(back{n}, flat)
            sum{n} = Add(x{n}, o{n}) wide{n} = MatMul(sum{n}, up) r{n} = Relu(wide{n}) d{n} = MatMul(r{n}, down)
            more{n} = Add(sum{n}, d{n}) x{n + 1} = LayerNormalization(more{n}, gain)"""

    graph = f"""g (int64[N,L] ids, int64[N,L] attention_mask) => (y)
        <int64[4] apart = {{0, 0, 2, 8}}, int64[3] flat = {{0, 0, 16}}, int64[2] at12 = {{1, 2}}, int64[1] at0 = {{0}},
         int64[1] at1 = {{1}}, int64[1] at2 = {{2}}, int64 zero = {{0}}, int64 minus = {{-1}}, float one = {{1}},
         float low = {{-10000}}, float lowest = {{-3.4028235e38}}> {{
        flags = Cast<to=1>(attention_mask) words = Gather(table, ids) marks = Gather(table, attention_mask)
        x0 = Add(words, marks) wide = Unsqueeze(flags, at12) slight = Sub(wide, one)
        hidden = Sub(one, wide) bias = Mul(hidden, low) shown = Cast<to=9>(wide)
        {layer(0)} {layer(1)} {HEADS[head]} }}"""
    weights = {f"w{x}": normal(16, 16, scale=0.25) for x in "qkv"}
    return build(
        graph,
        table=normal(50, 16),
        up=normal(16, 40, scale=0.25),
        down=normal(40, 16, scale=0.15),
        gain=normal(16),
        **weights,
    )


def rows_through_wide_layers(model, feed):
    exposed = type(model).FromString(model.SerializeToString())
    names = [node.output[0] for node in model.graph.node if node.op_type == "Relu"]
    exposed.graph.output.extend(type(model.graph.output[0])(name=name) for name in names)
    return [each.size // 40 for each in agree.session(exposed).run(names, feed)]


@pytest.mark.parametrize("first", ["include: shrink", "include: transformer"])
@pytest.mark.parametrize(("masking", "head"), list(itertools.product(MASKINGS, HEADS)))
def test_encoder_computes_no_more_than_it_needs(masking, head, first):
    model = encoder(masking, head)
    steps = [
        f"simplify: {{patterns: {name}}}"
        for name in ("compute-picked-only", "attend-without-projecting", "pack-tokens")
    ]
    result = optimized(model, "encoder", "-p", ", ".join([first, *steps]))
    mask = np.array([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0], [0, 0, 1, 0, 1], [0, 0, 0, 0, 0]])
    for rows in (mask, mask[1:2], mask[:, :1]):
        feed = {"ids": rng.integers(0, 50, rows.shape), "attention_mask": rows}
        np.testing.assert_allclose(
            agree.session(result).run(None, feed)[0],
            agree.session(model).run(None, feed)[0],
            atol=5e-3 if masking == "added" else 1e-4,
        )
    # The first of each row counts, and so does a row that is all padding.
    packed = 20 if masking == "too weak" or head in ("last", "unmasked mean", "all") else 5 + 2 + 3 + 5
    last = 4 if head.startswith(("first", "last")) else packed
    assert rows_through_wide_layers(result, {"ids": mask, "attention_mask": mask}) == [packed, last]


def one_query(keys):
    graph = f"""g (float[B,2,1,4] q, float[{keys},L,8] x, float[B,1,1,L] bias) => (y)
        <int64[4] apart = {{0, 0, 2, 4}}> {{
        kp = MatMul(x, w) k1 = Reshape(kp, apart) k = Transpose<perm=[0,2,3,1]>(k1)
        vp = MatMul(x, u) v0 = Add(vp, b) v1 = Reshape(v0, apart) v = Transpose<perm=[0,2,1,3]>(v1)
        raw = MatMul(q, k) scores = Add(raw, bias) shares = Softmax(scores) y = MatMul(shares, v) }}"""
    return build(graph, w=normal(8, 8), u=normal(8, 8), b=normal(8))


@pytest.mark.parametrize(
    ("name", "keys", "batch", "length"),
    [("attend-without-projecting", "B", 2, 0), ("pack-tokens", "A", 1, 5), ("pack-tokens", "1", 1, 5)],
    ids=["no keys", "keys that may be shared", "keys that are shared"],
)
def test_odd_keys(name, keys, batch, length):
    result = optimized(model := one_query(keys), "odd", "-p", f"simplify: {{patterns: {name}}}")
    assert (len(result.graph.node) > len(model.graph.node)) == (length == 0)
    feed = {"q": normal(2, 2, 1, 4), "x": normal(batch, length, 8), "bias": normal(2, 1, 1, length)}
    np.testing.assert_allclose(*(agree.session(each).run(None, feed)[0] for each in (result, model)), atol=1e-4)


def test_mask_that_no_input_gives_hides_no_padding():
    model = encoder("added", "first")
    flags = model.graph.node[0]
    model.graph.node.insert(0, type(flags)(op_type="Shape", input=["attention_mask"], output=["lengths"]))
    model.graph.node[1].CopyFrom(type(flags)(op_type="ConstantOfShape", input=["lengths"], output=["flags"]))
    result = optimized(model, "fixed", "-p", "simplify: {patterns: pack-tokens}")
    assert len(result.graph.node) == len(model.graph.node)


@pytest.mark.parametrize("window", [-1, 0])
def test_tokens_are_not_packed_beside_a_window_that_may_hold_only_padding(window):
    graph = f"""g (float[B,L,8] x, int64[B,L] attention_mask) => (y)
        <int64[1] one = {{1}}, int64[1] two = {{2}}, int64[2] both = {{1, 2}}> {{
        keep = Cast<to=1>(attention_mask) flags = Cast<to=9>(attention_mask)
        mask = Unsqueeze(flags, both) q = Unsqueeze(x, one)
        o = Attention<left_window_size = {window}>(q, q, q, mask) seen = Squeeze(o, one) d = MatMul(seen, w)
        column = Unsqueeze(keep, two) kept = Mul(d, column) y = ReduceSum(kept, one) }}"""
    model = build(graph, w=normal(8, 8))
    model.opset_import[0].version = 25
    result = optimized(model, "window", "-p", "pack-tokens")
    assert (len(result.graph.node) > len(model.graph.node)) == (window < 0)
