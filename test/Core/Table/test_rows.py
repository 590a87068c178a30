"""Operators of one kind get one treatment. Each result is also run, which tests what the rows claim."""

import contextlib
import json
import subprocess

import agree
import onnx
import pytest
from models import model_of
from onnxruntime.capi._pybind_state import get_all_operator_schema
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from server import Server

OPSET = 26
ATTRIBUTES = {"Cast": "<to = 11>", "BitShift": '<direction = "LEFT">', "Mod": "<fmod = 1>"}


@pytest.fixture(scope="module")
def rows():
    return json.loads(subprocess.run(["print-table"], capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with contextlib.closing(Server(tmp_path_factory.mktemp("server") / "model.onnx")) as server:
        yield server


def operators(rows, column, operands):
    """Yields a row, its operator with attributes, and an element type that it takes."""
    for row in filter(lambda row: row[column], rows):
        name = row["name"]
        if row["domain"] == "com.microsoft" and name in ("Gelu", "FastGelu", "QuickGelu"):
            yield row, f"com.microsoft.{name}", "float"
        elif not row["domain"] and onnx.defs.has(name, OPSET):
            schema = onnx.defs.get_schema(name, OPSET)
            allowed = [each[7:-1] for formal in schema.inputs[:1] for each in formal.types]
            if schema.min_input <= operands <= schema.max_input:
                element = next(each for each in ("float", "uint8", "bool") if each in allowed)
                yield row, name + ATTRIBUTES.get(name, ""), element


def standard_operators(rows, column, operands):
    return [each for each in operators(rows, column, operands) if not each[0]["domain"]]


@pytest.fixture
def unary(rows):
    found = list(operators(rows, "unary", 1))
    assert len(found) > 10
    return found


@pytest.fixture
def binary(rows):
    found = standard_operators(rows, "broadcasting", 2)
    assert len(found) > 10
    return found


@pytest.fixture
def along_an_axis(rows):
    """Each row and its operator, with the axis `k` and a target `s` for a Reshape."""
    found = [(row, op, "[1]") for row, op, _ in standard_operators(rows, "reduction", 2)]
    found += [(row, op, "") for row, op, _ in standard_operators(rows, "cumulative", 2)]
    assert len(found) > 10
    return [(row, op, f"<int64{dims} k = {{1}}, int64[3] s = {{1, -1, 1}}>") for row, op, dims in found]


def run(server, passes, text):
    model = model_of(text, opset=OPSET)
    model.opset_import.add(domain="com.microsoft", version=1)
    result, _ = server.optimize(model, passes)
    return model, result, [node.op_type for node in result.graph.node]


def run_and_compare(server, passes, text):
    model, result, nodes = run(server, passes, text)
    with contextlib.suppress(agree.OriginalDoesNotRun):  # The runtime lacks a few, such as Swish.
        agree.assert_agree(model, result)
    return nodes


def assert_takes_a_batch(server, text):
    """The Reshape has the old batch size in its target, so it needs a repair."""
    model, result, _ = run(server, "fix-dims: {shapes: {x: [N, 6]}}", text)
    with contextlib.suppress(NoKernel):
        agree.assert_agree_on_each_sample(model, result)


def takes_float16(row):
    return row["domain"] or "tensor(float16)" in onnx.defs.get_schema(row["name"], OPSET).inputs[0].types


def is_narrowed(server, text):
    _, result, _ = run(server, "narrow-floats, infer-shapes", text)
    (value,) = (value for value in result.graph.value_info if value.name == "a")
    return value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16


def test_each_operator_of_the_runtime_has_a_row(rows):
    in_runtime = {schema.name for schema in get_all_operator_schema() if schema.domain == "com.microsoft"}
    in_table = {row["name"] for row in rows if row["domain"] == "com.microsoft"}
    assert in_runtime == in_table, in_runtime ^ in_table


def test_transposes_cancel_across_unary_operators(server, unary):
    for row, op, element in unary:
        text = f"g ({element}[2,3] x) => (y) {{ a = Transpose(x) b = {op}(a) y = Transpose(b) }}"
        assert run_and_compare(server, "simplify", text) == [row["name"]], op


def test_unary_operators_take_a_batch(server, unary):
    for _, op, element in unary:
        text = f"g ({element}[1,6] x) => (y) <int64[3] s = {{1, 2, 3}}> {{ a = {op}(x) y = Reshape(a, s) }}"
        assert_takes_a_batch(server, text)


def test_repeated_idempotent_operators_merge_and_involutions_cancel(server, unary):
    for row, op, element in unary:
        if row["idempotent"] or row["involution"]:
            nodes = run_and_compare(server, "simplify", f"g ({element}[2,3] x) => (y) {{ a = {op}(x) y = {op}(a) }}")
            assert nodes.count(row["name"]) == int(row["idempotent"]), (op, nodes)


def test_tame_operators_are_narrowed_and_growing_ones_are_not(server, unary):
    for row, op, element in unary:
        is_plain = element == "float" and not row["name"].startswith("Is") and not row["reads_low_digits"]
        if is_plain and ((row["tame"] and takes_float16(row)) or row["grows"]):
            assert is_narrowed(server, f"g ({element}[2,3] x) => (y) {{ a = {op}(x) y = Neg(a) }}") == row["tame"], op


def test_swapped_operands_are_the_same_only_if_they_commute(server, binary):
    for row, op, element in binary:
        head = f"g ({element}[2,3] x, {element}[2,3] z) => (y)"
        text = f"{head} {{ a = {op}(x, z) b = {op}(z, x) y = Concat<axis = 0>(a, b) }}"
        _, _, nodes = run(server, "cse", text)
        assert nodes.count(row["name"]) == (1 if row["commutes"] else 2), (op, nodes)
        if row["commutes"]:
            run_and_compare(server, "cse", text)


def test_transposes_cancel_across_binary_operators(server, binary):
    for row, op, element in binary:
        head = f"g ({element}[2,3] x, {element}[2,3] z) => (y)"
        text = f"{head} {{ a = Transpose(x) b = Transpose(z) c = {op}(a, b) y = Transpose(c) }}"
        assert run_and_compare(server, "simplify", text) == [row["name"]], op


def test_operators_along_an_axis_take_a_batch(server, along_an_axis):
    for _, op, weights in along_an_axis:
        assert_takes_a_batch(server, f"g (float[1,6] x) => (y) {weights} {{ a = {op}(x, k) y = Reshape(a, s) }}")


def test_operators_that_grow_along_an_axis_are_not_narrowed(server, along_an_axis):
    for row, op, weights in along_an_axis:
        if row["grows"]:
            assert not is_narrowed(server, f"g (float[2,3] x) => (y) {weights} {{ a = {op}(x, k) y = Neg(a) }}"), op


def test_normalizations_take_in_a_factor(server, rows):
    normalizations = standard_operators(rows, "weighted_last_axes", 2)
    assert len(normalizations) >= 2
    weights = "<float[3] w = {1, 2, 3}, float[3] f = {4, 5, 6}>"
    for row, op, _ in normalizations:
        text = f"g (float[2,3] x) => (y) {weights} {{ a = {op}(x, w) y = Mul(a, f) }}"
        assert run_and_compare(server, "simplify", text) == [row["name"]], op


def test_random_operators_are_neither_folded_nor_merged(server, rows):
    random = standard_operators(rows, "random", 1)
    assert len(random) >= 4
    for row, op, _ in random:
        text = f"g () => (y) <float[1,2] w = {{0.5, 0.5}}> {{ a = {op}(w) b = {op}(w) y = Sub(a, b) }}"
        assert run(server, "include: shrink", text)[2].count(row["name"]) == 2, op
