"""What protobuf's encoding and ONNX's rules for external data allow, or forbid."""

from pathlib import Path

import agree
import numpy as np
import onnx
from models import model_of, onnx_opt, optimized
from onnx import numpy_helper


def test_shapes_and_axes_stay_in_the_model():
    """A loader reads them before it opens any data file."""
    model = model_of("""g (float[6] x) => (float[1,3,2] y)
        <int64[2] shape = {3, 2}, int64[1] axes = {0}, float[2] w = {1, 2}>
        { r = Reshape(x, shape) u = Unsqueeze(r, axes) y = Mul(u, w) }""")
    onnx.save(model, "shapes.onnx")
    onnx_opt("shapes.onnx", "--external-threshold=0", "-o", "out.onnx")
    tensors = onnx.load("out.onnx", load_external_data=False).graph.initializer
    assert [tensor.name for tensor in tensors if tensor.external_data] == ["w"]
    onnx.checker.check_model("out.onnx", full_check=True)
    agree.ort.InferenceSession("out.onnx")


def test_stale_entries_of_external_data_are_replaced():
    """onnx.load leaves them in a tensor that it has read in."""
    weights = [numpy_helper.from_array(np.full(512, n, np.float32), f"w{n}") for n in range(2)]
    for weight, offset in zip(weights, (2048, 0), strict=True):
        weight.external_data.add(key="location", value="out.onnx.data")
        weight.external_data.add(key="offset", value=str(offset))
    Path("stale.onnx").write_bytes(model_of("g () => (y) { y = Sub(w0, w1) }", weights).SerializeToString())
    Path("out.onnx.data").write_bytes(np.float32([1, 2]).tobytes())
    onnx_opt("stale.onnx", "--external-data=always", "-o", "out.onnx")
    for tensor in onnx.load("out.onnx", load_external_data=False).graph.initializer:
        assert [entry.key for entry in tensor.external_data] == ["location", "offset", "length"]
    assert [tensor.raw_data for tensor in onnx.load("out.onnx").graph.initializer] == [w.raw_data for w in weights]


def test_of_a_field_that_occurs_twice_the_last_counts():
    model = model_of("g (float[2,3] x) => (y) { c = Concat<axis = 0>(x, x) y = Shape(c) }")
    model.graph.node[0].attribute[0].doc_string = ""  # It only makes room for the second.
    twice = model.SerializeToString().replace(b"\x18\x00\x6a\x00", b"\x18\x00\x18\x01")
    assert onnx.load_from_string(twice).graph.node[0].attribute[0].i == 1
    Path("twice.onnx").write_bytes(twice)
    onnx_opt("twice.onnx", "--pipeline=shrink", "-o", "out.onnx")
    assert agree.session(onnx.load("out.onnx")).run(None, {"x": np.zeros((2, 3), np.float32)})[0].tolist() == [2, 6]


def test_json_holds_only_unicode():
    model = model_of("g (float x) => (y) { cafe = Neg(x) y = Abs(cafe) }")
    Path("latin.onnx").write_bytes(model.SerializeToString().replace(b"cafe", b"caf\xe9"))
    assert "UTF-8" in onnx_opt("latin.onnx", "-o", "out.json", status=1)


def test_sharding_keeps_its_function_and_its_ir_version():
    """A sharding specification names the values of its node, so the function is not inlined."""
    model = onnx.parser.parse_model("""<ir_version: 11, opset_import: ["" : 18, "local" : 1]>
        g (float[2] x) => (float[2] y) { y = local.f(x) }
        <domain: "local", opset_import: ["" : 18]> f (a) => (b) { t = Neg(a) b = Abs(t) }""")
    model.configuration.add(name="two", num_devices=2)
    model.functions[0].node[0].device_configurations.add(configuration_id="two").sharding_spec.add(tensor_name="t")
    assert optimized(model, "sharded", "--pipeline=shrink").functions == model.functions
    assert "needs IR version 11" in onnx_opt("sharded.in.onnx", "-p", "convert-opset: {ir-version: 10}", status=1)
