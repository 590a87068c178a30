"""What the text syntax cannot hold: documentation, large weights and sparse tensors."""

import agree
import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt, optimized
from onnx import helper, numpy_helper

WEIGHT = np.arange(1, 601, dtype=np.float32).reshape(2, 300)


@pytest.fixture
def model():
    graph = """secret (float[N,2] x, bool c) => (float[?] y) <int64[1] flat = {-1}, float[2] secret_bias = {7, 9}> {
      secret_a = Add(x, secret_bias) secret_b = MatMul(secret_a, secret_w) secret_r = Reshape(secret_b, flat)
      y = If(c) <then_branch = secret_t () => (float[?] secret_p) { secret_p = Neg(secret_r) },
                 else_branch = secret_e () => (float[?] secret_q) { secret_q = Abs(secret_r) }> }"""
    model = onnx.shape_inference.infer_shapes(model_of(graph, [numpy_helper.from_array(WEIGHT, "secret_w")]))
    main, branch = model.graph, model.graph.node[-1].attribute[0].g
    for part in (model, main, branch, *main.node, *branch.node, *main.initializer, *main.input, *main.value_info):
        part.doc_string = "/home/private.py"
        part.metadata_props.add(key="stack_trace", value="private")
    main.node[-1].attribute[0].doc_string = "private"
    main.node[0].name = "secret_node"
    return model


def sparse_model(indices, dims=(2, 3)):
    def sparse(name):
        values = numpy_helper.from_array(np.array([5, 7], np.float32), name)
        return helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), dims)

    result = model_of("g (float x) => (float[2,3] y) { a = Add(x, w) y = Mul(a, c) }")
    result.graph.sparse_initializer.append(sparse("w"))
    result.graph.node.insert(0, helper.make_node("Constant", [], ["c"], sparse_value=sparse("")))
    return result


def test_strip_removes_notes_and_keeps_names(model):
    stripped = optimized(model, "docs", "-p", "strip, check-model", "--check")
    assert b"private" not in stripped.SerializeToString() and b"secret_a" in stripped.SerializeToString()


def test_strip_removes_names_on_request(model):
    unnamed = optimized(model, "names", "-p", "strip: {names: true}", "--check")
    assert b"secret" not in unnamed.SerializeToString()
    agree.assert_agree(model, unnamed)


def test_strip_makes_weights_zero_on_request(model):
    blank = optimized(model, "weights", "-p", "strip: {weights: true}")
    agree.check(blank)
    assert blank.ByteSize() < WEIGHT.nbytes / 2 and np.float32(7).tobytes() not in blank.SerializeToString()
    (zeros,) = agree.session(blank).run(None, {"x": np.ones((3, 2), np.float32), "c": np.array(True)})
    assert zeros.shape == (900,) and not zeros.any()


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]], ids=["flat", "coordinates"])
def test_sparse_tensors_become_dense(indices):
    dense = optimized(sparse_model(indices), "dense", "-p", "densify, check-model")
    assert not dense.graph.sparse_initializer and dense.graph.node[0].attribute[0].name == "value"
    (y,) = agree.session(dense).run(None, {"x": np.array(1, np.float32)})
    assert y.tolist() == [[0, 30, 0], [0, 0, 56]]


@pytest.mark.parametrize(
    ("indices", "dims", "passes", "message"),
    [
        ([1, 6], (2, 3), "densify", "'w': its index 6 is out of range"),
        ([1], (2, 3), "densify", "do not match its values"),
        ([1, 5], (2**30, 2**20), "densify", "more than 4 GiB"),
        ([1, 5], (2, 3), "strip: {weights: true}", "run densify first"),
    ],
)
def test_refusals(indices, dims, passes, message):
    onnx.save(sparse_model(indices, dims), "bad.onnx")
    assert message in (said := onnx_opt("bad.onnx", "-p", passes, status=1)), said
