"""A model with every kind of field comes back equal, and what text cannot hold is reported."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt, optimized
from onnx import TensorProto, helper, numpy_helper


def model_with_every_type():
    model = model_of("""g (bool p, float[N,2] x) => (float[N,2] y)
        <float[9] orphan, float[N,2] u, float[-1,2] t, float[N,2] t>
        { t = Neg(x) u = Abs(t) dead = Exp(x)
          y = If(p) <then_branch = a () => (float[N,2] r) { r = Add(u, w1) },
                     else_branch = b () => (float[N,2] r) { r = Abs(u) }> }
        <domain: "local", opset_import: ["" : 18]>
        F <a, b: float = 2.0> (v) => (out) { out = Elu<alpha: float = @b>(v) }""")
    graph = model.graph
    for code in set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}:
        values = np.ones(5).astype(helper.tensor_dtype_to_np_dtype(code))
        graph.initializer.append(helper.make_tensor(f"w{code}", code, [5], values))
        graph.initializer.append(numpy_helper.from_array(values, f"raw{code}"))
    graph.initializer.append(helper.make_tensor("text", TensorProto.STRING, [2], [b"", b'a"\\\n']))
    graph.initializer.append(TensorProto(name="empty", data_type=1, dims=[0], raw_data=b""))
    graph.initializer.append(helper.make_tensor("negative", TensorProto.INT8, [2], [-128, -1]))
    return model


def parts_of(model):
    graph = model.graph
    return [model, graph, graph.node[0], graph.initializer[0], graph.input[0], model.functions[0]]


@pytest.fixture
def model():
    """It also has what text cannot hold, and is saved as in.onnx."""
    model = model_with_every_type()
    graph = model.graph
    indices = numpy_helper.from_array(np.array([3]), "at")
    sparse = helper.make_sparse_tensor(numpy_helper.from_array(np.ones(1, np.float32), "sparse"), indices, [8])
    graph.sparse_initializer.append(sparse)
    custom = helper.make_node(
        "Op", ["", "x"], ["c", ""], name="", domain="acme", s=sparse, ts=[indices], tp=graph.input[1].type
    )
    custom.attribute.add(name="untyped", i=3, doc_string="old")
    custom.attribute.add(name="implied", type=onnx.AttributeProto.INT)
    graph.node.append(custom)
    graph.input[1].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="u").quant_parameter_tensor_names.add(
        key="SCALE_TENSOR", value="raw1"
    )
    training = model.training_info.add()
    training.algorithm.node.append(helper.make_node("Neg", ["w11"], ["step"]))
    training.update_binding.add(key="w11", value="step")
    for part in parts_of(model):
        part.doc_string = "doc"
        part.metadata_props.add(key="k", value="v")
    Path("in.onnx").write_bytes(model.SerializeToString())
    return model


def test_text_holds_the_data_of_every_type():
    model = model_with_every_type()
    optimized(model, "types")
    onnx_opt("types.in.onnx", "-o", "types.onnxtxt")
    parsed = onnx.parser.parse_model(Path("types.onnxtxt").read_text())
    for was, now in zip(model.graph.initializer, parsed.graph.initializer, strict=True):
        assert np.array_equal(numpy_helper.to_array(was), numpy_helper.to_array(now)), was.name


def test_binary_comes_back_equal(model):
    assert optimized(model, "all") == model


@pytest.mark.parametrize("extension", ["textproto", "json"])
def test_readable_protobuf_comes_back_equal(model, extension):
    onnx_opt("in.onnx", "-o", f"out.{extension}")
    onnx_opt(f"out.{extension}", "-o", "out.onnx")
    assert onnx.load(f"out.{extension}") == onnx.load("out.onnx") == model


def test_text_that_would_mean_something_else_is_refused(model):
    assert "error: ONNX text cannot hold" in onnx_opt("in.onnx", "-o", "out.onnxtxt", status=1)
    assert not Path("out.onnxtxt").exists()


def test_documentation_that_text_cannot_hold_is_reported():
    documented = model_of("g (float[1] x) => (float[1] y) { y = Neg(x) }")
    documented.graph.node[0].doc_string = "turns the sign"
    onnx.save(documented, "in.onnx")
    assert "warning: ONNX text cannot hold doc strings" in onnx_opt("in.onnx", "-o", "out.onnxtxt")


def test_annotations_and_training_graphs_are_uses(model):
    cleaned = optimized(model, "all", "-p", "dead-node-elim")
    assert {tensor.name for tensor in cleaned.graph.initializer} == {"w1", "raw1", "w11"}


def test_fixed_dim_keeps_its_denotation(model):
    fixed = optimized(model, "all", "--input-shape", "x:3,2")
    assert fixed.graph.input[1].type.tensor_type.shape.dim[0].denotation == "DATA_BATCH"


def test_fields_and_element_types_from_the_future_stay(model):
    for part in parts_of(model):
        part.MergeFromString(b"\xa2\x06\x03new")
    model.graph.initializer.append(TensorProto(name="future", data_type=99, dims=[4], raw_data=b"abc"))
    assert optimized(model, "future") == model
    assert "newer than this onnx-opt" in onnx_opt("future.in.onnx", "-o", "future.json")
