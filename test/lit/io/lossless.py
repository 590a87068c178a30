# RUN: %python %s %t
"""A model with every kind of field comes back equal, and what text cannot hold is reported."""

import sys

import numpy as np
import onnx
from models import model_of, onnx_opt, optimized
from onnx import TensorProto, helper, numpy_helper

stem = sys.argv[1]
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

# Our text holds the data of every type.
optimized(model, stem)
onnx_opt(f"{stem}.in.onnx", "-o", f"{stem}.onnxtxt")
with open(f"{stem}.onnxtxt") as text:
    for was, now in zip(graph.initializer, onnx.parser.parse_model(text.read()).graph.initializer, strict=True):
        assert np.array_equal(numpy_helper.to_array(was), numpy_helper.to_array(now)), was.name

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
graph.quantization_annotation.add(tensor_name="u").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="raw1")
training = model.training_info.add()
training.algorithm.node.append(helper.make_node("Neg", ["w11"], ["step"]))
training.update_binding.add(key="w11", value="step")
parts = [model, graph, graph.node[0], graph.initializer[0], graph.input[0], model.functions[0]]
for part in parts:
    part.doc_string = "doc"
    part.metadata_props.add(key="k", value="v")

assert optimized(model, stem) == model
for extension in ("textproto", "json"):
    onnx_opt(f"{stem}.in.onnx", "-o", f"{stem}.{extension}")
    onnx_opt(f"{stem}.{extension}", "-o", f"{stem}.onnx")
    assert onnx.load(f"{stem}.{extension}") == onnx.load(f"{stem}.onnx") == model
warnings = onnx_opt(f"{stem}.in.onnx", "-o", f"{stem}.onnxtxt")
for loss in ("sparse initializers", "doc strings and metadata", "training info", "quantization annotations"):
    assert f"warning: ONNX text cannot hold {loss}" in warnings

# Annotations and training graphs are uses.
cleaned = optimized(model, stem, "-p", "dead-node-elim")
assert {tensor.name for tensor in cleaned.graph.initializer} == {"w1", "raw1", "w11"}
fixed = optimized(model, stem, "--input-shape", "x:3,2")
assert fixed.graph.input[1].type.tensor_type.shape.dim[0].denotation == "DATA_BATCH"

# Fields and element types from the future.
for part in parts:
    part.MergeFromString(b"\xa2\x06\x03new")
graph.initializer.append(TensorProto(name="future", data_type=99, dims=[4], raw_data=b"abc"))
assert optimized(model, stem) == model
assert "newer than this onnx-opt" in onnx_opt(f"{stem}.in.onnx", "-o", f"{stem}.json")
