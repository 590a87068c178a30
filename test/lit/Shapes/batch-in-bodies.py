# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A frozen batch is carried through calls, bodies and quantized operators, and found where a model hides it."""

import numpy as np
import onnx
from compressed import build, normal
from edited import edit, refuses, results
from numpy.testing import assert_allclose

STEP = "fix-dims: {shapes: {x: [batch, 2, 3]}}"
CONSTANTS = {"flat": np.array([1, 6]), "back": np.array([1, 2, 3]), "trips": np.array(3), "zero": np.float32(0)}


def frozen(nodes, batch="1", result="1,6", **weights):
    return build(f"g (float[{batch},2,3] x, bool go) => (float[{result}] y) {{ {nodes} }}", **CONSTANTS, **weights)


def batches(model, loops=False):
    x = normal(4, 2, 3)
    for step in [STEP, STEP.replace("batch", "4")]:
        done = edit(model, step, "--pipeline=shrink")
        assert ("a Loop runs that part on each sample" in done.said) == loops, done.said
        for go in map(np.array, [True, False]):
            alone = [results(model, x=sample[None], go=go)["y"] for sample in x]
            assert_allclose(done(x=x, go=go)["y"], np.concatenate(alone), atol=1e-5)
    return done


BRANCHES = """<then_branch = t () => (float[1,6] a) { a = Reshape(x, flat) },
               else_branch = e () => (float[1,6] b) { b = Identity(shared) }>"""
batches(frozen(f"y = If(go) {BRANCHES}", shared=normal(1, 6)))
batches(
    frozen(f"s = ReduceSum<keepdims=0>(x) c = Greater(s, zero) y = If(c) {BRANCHES}", shared=normal(1, 6)), loops=True
)
BODY = """<body = b (int64 i, bool on, float[1,2,3] sum) => (bool still, float[1,2,3] next) {
  still = Identity(on) f = Reshape(sum, flat) s = Softmax(f) r = Reshape(s, back) next = Add(r, x) }>
    y = Reshape(last, flat)"""
batches(frozen(f"last = Loop(trips, , x) {BODY}"))
batches(frozen(f"last = Loop(trips, , start) {BODY}", start=normal(1, 2, 3)), loops=True)

# One scale for the whole batch would change each sample's result.
batches(
    frozen(
        """q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, codes, z) c = Cast<to=1>(p) m = Mul(c, s)
        y = Reshape(m, flat)""",
        codes=np.arange(9, dtype=np.int8).reshape(3, 3),
    ),
    loops=True,
)
batches(
    frozen(
        """q = QuantizeLinear(x, s, z) a = com.microsoft.QLinearAdd(q, s, z, q, s, z, s, z)
        j = com.microsoft.QLinearConcat<axis=1>(s, z, a, s, z, q, s, z) f = Reshape(j, wide)
        g = com.microsoft.QGemm(f, s, z, codes, s, z, , s, z)
        p = com.microsoft.QLinearSoftmax<axis=1, opset=13>(g, s, z, s, z)
        y = DequantizeLinear(p, s, z)""",
        s=np.float32(0.05),
        z=np.uint8(128),
        wide=np.array([1, 12]),
        codes=np.arange(92, 164, dtype=np.uint8).reshape(12, 6),
    )
)

called = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[1,2,3] x, bool go) => (float[1,6] y) { y = local.Flat(x) }
<domain: "local", opset_import: ["" : 18]> Flat (a) => (b) { s = Constant<value_ints = [1, 6]>() b = Reshape(a, s) }""")
batches(called)
for port in [called.graph.input[0], called.graph.output[0]]:
    port.type.tensor_type.shape.dim[0].dim_param = "N"
assert "claims to take any batch" in batches(called).said
assert "claims to take any batch" in batches(frozen(f"last = Loop(trips, , x) {BODY}", "N", "N,6")).said

for target in [[1, 6], [1, -1]]:
    assert "claims to take any batch" in batches(frozen("y = Reshape(x, t)", "N", "N,6", t=np.array(target))).said
assert "claims" not in batches(frozen("y = Reshape(x, t)", "N", "N,6", t=np.array([-1, 6]))).said

old = build(
    "g (float[1,2,3] x, bool go, int64[2] flat) => (float[1,6] y) { y = Reshape(x, flat) }", 8, flat=CONSTANTS["flat"]
)
old.ir_version = 3
assert len(batches(old).model.graph.input) == 2

# An old classifier, with a lookup whose rank runtimes disagree on, and a map for each sample.
classifier = build(
    """g (float[1,2,3] x) => (int64[1] label, seq(map(int64,float)) chances) { f = Reshape(x, flat)
    best = ArgMax<axis=1>(f)
    found = ai.onnx.ml.ArrayFeatureExtractor(classes, best) p = Softmax(f)
    chances = ai.onnx.ml.ZipMap<classlabels_int64s=[0,1,2,3,4,5]>(p) label = Reshape(found, any) }""",
    8,
    flat=CONSTANTS["flat"],
    classes=np.arange(10, 16),
    any=np.array([-1]),
)
classifier.opset_import.add(domain="ai.onnx.ml", version=1)
x = normal(4, 2, 3)
got = edit(classifier, STEP)(x=x)
assert np.array_equal(got["label"], 10 + x.reshape(4, 6).argmax(1)) and len(got["chances"]) == 4

refuses(frozen("y = NonZero(x)", result="3,?"), STEP, "cannot be put together")
