"""A frozen batch is carried through calls, bodies and quantized operators, and found where a model hides it."""

import numpy as np
import onnx
import pytest
from compressed import build
from edited import edit, refuses, results
from numpy.testing import assert_allclose
from seeded import normal

STEP = "fix-dims: {shapes: {x: [batch, 2, 3]}}"
CONSTANTS = {"flat": np.array([1, 6]), "back": np.array([1, 2, 3]), "trips": np.array(3), "zero": np.float32(0)}
BRANCHES = """<then_branch = t () => (float[1,6] a) { a = Reshape(x, flat) },
               else_branch = e () => (float[1,6] b) { b = Identity(shared) }>"""
BODY = """<body = b (int64 i, bool on, float[1,2,3] sum) => (bool still, float[1,2,3] next) {
  still = Identity(on) f = Reshape(sum, flat) s = Softmax(f) r = Reshape(s, back) next = Add(r, x) }>
    y = Reshape(last, flat)"""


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


@pytest.fixture
def called():
    return onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float[1,2,3] x, bool go) => (float[1,6] y) { y = local.Flat(x) }
        <domain: "local", opset_import: ["" : 18]>
        Flat (a) => (b) { s = Constant<value_ints = [1, 6]>() b = Reshape(a, s) }""")


def test_if_on_a_flag_takes_the_batch():
    batches(frozen(f"y = If(go) {BRANCHES}", shared=normal(1, 6)))


def test_if_on_the_data_runs_on_each_sample():
    nodes = f"s = ReduceSum<keepdims=0>(x) c = Greater(s, zero) y = If(c) {BRANCHES}"
    batches(frozen(nodes, shared=normal(1, 6)), loops=True)


def test_loop_that_starts_from_the_data_takes_the_batch():
    batches(frozen(f"last = Loop(trips, , x) {BODY}"))


def test_loop_that_starts_from_a_constant_runs_on_each_sample():
    batches(frozen(f"last = Loop(trips, , start) {BODY}", start=normal(1, 2, 3)), loops=True)


def test_dynamic_quantizer_runs_on_each_sample():
    """One scale for the whole batch would change each sample's result."""
    batches(
        frozen(
            """q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, codes, z) c = Cast<to=1>(p) m = Mul(c, s)
            y = Reshape(m, flat)""",
            codes=np.arange(9, dtype=np.int8).reshape(3, 3),
        ),
        loops=True,
    )


def test_operators_with_static_scales_take_the_batch():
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


def test_call_takes_the_batch(called):
    batches(called)


def test_batch_is_found_in_a_function(called):
    for port in [called.graph.input[0], called.graph.output[0]]:
        port.type.tensor_type.shape.dim[0].dim_param = "N"
    assert "claims to take any batch" in batches(called).said


def test_batch_is_found_in_a_loop():
    assert "claims to take any batch" in batches(frozen(f"last = Loop(trips, , x) {BODY}", "N", "N,6")).said


@pytest.mark.parametrize("target", [[1, 6], [1, -1]], ids=str)
def test_batch_is_found_in_a_reshape(target):
    assert "claims to take any batch" in batches(frozen("y = Reshape(x, t)", "N", "N,6", t=np.array(target))).said


def test_true_claim_is_not_doubted():
    assert "claims" not in batches(frozen("y = Reshape(x, t)", "N", "N,6", t=np.array([-1, 6]))).said


def test_weight_that_ir_3_lists_as_an_input_is_repaired():
    graph = "g (float[1,2,3] x, bool go, int64[2] flat) => (float[1,6] y) { y = Reshape(x, flat) }"
    old = build(graph, 8, flat=CONSTANTS["flat"])
    old.ir_version = 3
    assert len(batches(old).model.graph.input) == 2


def test_old_classifier_takes_the_batch():
    """It has a lookup whose rank runtimes disagree on, and a map for each sample."""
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


def test_results_of_differing_shapes_are_refused():
    refuses(frozen("y = NonZero(x)", result="3,?"), STEP, "cannot be put together")
