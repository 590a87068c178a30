"""A model with every field of onnx.proto comes back whole, and no tensor, name or note in it is overlooked.

When a release of ONNX adds a field, the last test fails until the field has a place in the model.
"""

import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import onnx_opt, optimized
from onnx import TensorProto, helper, numpy_helper

numbers = itertools.count(1)


def weight():
    number = next(numbers)
    return numpy_helper.from_array(np.full(300, number, np.float32), f"secret_weight{number}")


def sparse():
    return helper.make_sparse_tensor(weight(), numpy_helper.from_array(np.arange(300), "secret_indices"), [400])


def body():
    tensor = weight()
    node = helper.make_node("Neg", [tensor.name], [f"{tensor.name}_result"], name="secret_node")
    return helper.make_graph([node], "secret_body", [], [onnx.ValueInfoProto(name=node.output[0])], [tensor])


def types():
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, [2, "N"], ["DATA_BATCH", "DATA_CHANNEL"])
    tensor.denotation = "TENSOR"
    opaque = onnx.TypeProto(opaque_type={"domain": "acme", "name": "Handle"})
    mapping = helper.make_map_type_proto(TensorProto.INT64, tensor)
    containers = [helper.make_sequence_type_proto(tensor), helper.make_optional_type_proto(tensor), mapping]
    return [tensor, opaque, helper.make_sparse_tensor_type_proto(TensorProto.FLOAT, [2]), *containers]


def attributes():
    single = {"f": 1.5, "i": 2, "s": "text", "t": weight(), "g": body(), "sparse": sparse(), "type": types()[0]}
    lists = {"fs": [1.5], "is": [2], "ss": ["text"], "ts": [weight()], "gs": [body()], "sparses": [sparse()]}
    return [helper.make_attribute(*each) for each in (single | lists | {"types": types()}).items()]


@pytest.fixture
def model():
    model = onnx.parser.parse_model("""
        <ir_version: 11, opset_import: ["" : 18, "acme" : 1], producer_name: "p", producer_version: "1", domain: "d",
         model_version: 1>
        secret_graph (float[2] x) => (float[2] y) <float[2] secret_value, float scale = {0.5}>
        { [secret_call] secret_value = acme.F:one(x) y = acme.Op(secret_value) }
        <domain: "acme", overload: "one", opset_import: ["" : 18]>
        F <slope> (a) => (b) <float[2] secret_inner>
        { secret_inner = Neg(a) b = Elu<alpha: float = @slope>(secret_inner) }
        """)
    graph = model.graph
    graph.node[1].attribute.extend(attributes())
    model.functions[0].attribute_proto.extend(attributes())
    graph.initializer.append(weight())
    graph.sparse_initializer.append(sparse())
    for code in TensorProto.INT32, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.UINT64:
        graph.initializer.append(helper.make_tensor(f"secret_typed{code}", code, [1], [1]))
    graph.initializer.append(helper.make_tensor("secret_text", TensorProto.STRING, [1], [b"text"]))
    graph.quantization_annotation.add(tensor_name="y").quant_parameter_tensor_names.add(key="SCALE", value="scale")

    model.configuration.add(name="pair", num_devices=2, device=["a", "b"])
    placed = graph.node.add(op_type="Neg", input=["x"], output=["placed"])
    devices = placed.device_configurations.add(configuration_id="pair", pipeline_stage=1)
    sharding = devices.sharding_spec.add(
        tensor_name="x", device=[-1], index_to_device_group_map=[{"key": -1, "value": [0]}]
    )
    sharding.sharded_dim.add(axis=0, simple_sharding=[{"dim_value": 2, "num_shards": 2}, {"dim_param": "N"}])

    for part in parts_of(model):
        if hasattr(part, "doc_string"):
            part.doc_string = "private note"
        if hasattr(part, "metadata_props"):
            part.metadata_props.add(key="private", value="note")
    return model


def parts_of(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if field.is_repeated else [value]:
                yield from parts_of(part)


def all_fields(descriptor, found):
    for field in descriptor.fields:
        if field.full_name not in found:
            found.add(field.full_name)
            if field.message_type:
                all_fields(field.message_type, found)
    return found


def fields_in(*models):
    return {field.full_name for model in models for part in parts_of(model) for field, _ in part.ListFields()}


def tensors_in(model):
    return [part for part in parts_of(model) if isinstance(part, TensorProto)]


def copy_of(model):
    return onnx.load_from_string(model.SerializeToString())


@pytest.fixture
def external(model):
    external = copy_of(model)
    with open("weights.bin", "wb") as data:
        for tensor in tensors_in(external):
            if tensor.raw_data:
                onnx.external_data_helper.set_external_data(tensor, "weights.bin", data.tell(), len(tensor.raw_data))
                data.write(tensor.raw_data)
                tensor.ClearField("raw_data")
    return external


@pytest.fixture
def training(model):
    training = copy_of(model)
    binding = [{"key": "scale", "value": "step"}]
    training.training_info.add(
        initialization=body(), algorithm=body(), initialization_binding=binding, update_binding=binding
    )
    return training


@pytest.fixture
def segmented(model):
    segmented = copy_of(model)
    segmented.graph.initializer.add(
        name="piece", data_type=1, dims=[4], float_data=[1, 2], segment={"begin": 0, "end": 2}
    )
    return segmented


def test_model_comes_back_whole(model):
    assert optimized(model, "all") == model


def test_every_tensor_can_be_read_from_a_data_file(model, external):
    read_in = optimized(external, "external")
    assert [tensor.raw_data for tensor in tensors_in(read_in)] == [tensor.raw_data for tensor in tensors_in(model)]


def test_only_tensors_that_onnx_looks_for_go_to_a_data_file(model):
    Path("all.onnx").write_bytes(model.SerializeToString())
    onnx_opt("all.onnx", "--external-data=always", "-o", "moved.onnx")
    assert [t.raw_data for t in tensors_in(onnx.load("moved.onnx"))] == [t.raw_data for t in tensors_in(model)]


def test_strip_overlooks_no_note(model):
    assert b"private" not in optimized(model, "all", "-p", "strip").SerializeToString()


def test_strip_overlooks_no_name(model):
    assert b"secret" not in optimized(model, "all", "-p", "strip: {names: true}").SerializeToString()


def test_training_info_comes_back_whole(training):
    assert optimized(training, "training") == training


def test_segment_comes_back_whole(segmented):
    assert optimized(segmented, "segmented") == segmented


def test_models_have_every_field(model, external, training, segmented):
    unknown = all_fields(onnx.ModelProto.DESCRIPTOR, set()) - fields_in(model, external, training, segmented)
    assert not unknown, unknown
