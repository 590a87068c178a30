# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Operators of one kind get one treatment. Each result is also run, which tests what the rows claim."""

import contextlib
import json
import subprocess
from pathlib import Path

import agree
import onnx
from models import model_of
from onnxruntime.capi._pybind_state import get_all_operator_schema
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from server import Server

ROWS = json.loads(subprocess.run(["print-table"], capture_output=True, check=True).stdout)
OPSET = 26
ATTRIBUTES = {"Cast": "<to = 11>", "BitShift": '<direction = "LEFT">', "Mod": "<fmod = 1>"}
server = Server(Path("model.onnx"))

in_runtime = {schema.name for schema in get_all_operator_schema() if schema.domain == "com.microsoft"}
in_table = {row["name"] for row in ROWS if row["domain"] == "com.microsoft"}
assert in_runtime == in_table, in_runtime ^ in_table


def operators(column, operands):
    """Yields a row, its operator with attributes, and an element type that it takes."""
    for row in filter(lambda row: row[column], ROWS):
        name = row["name"]
        if row["domain"] == "com.microsoft" and name in ("Gelu", "FastGelu", "QuickGelu"):
            yield row, f"com.microsoft.{name}", "float"
        elif not row["domain"] and onnx.defs.has(name, OPSET):
            schema = onnx.defs.get_schema(name, OPSET)
            allowed = [each[7:-1] for formal in schema.inputs[:1] for each in formal.types]
            if schema.min_input <= operands <= schema.max_input:
                element = next(each for each in ("float", "uint8", "bool") if each in allowed)
                yield row, name + ATTRIBUTES.get(name, ""), element


def run(passes, text):
    model = model_of(text, opset=OPSET)
    model.opset_import.add(domain="com.microsoft", version=1)
    result, _ = server.optimize(model, passes)
    return model, result, [node.op_type for node in result.graph.node]


def run_and_compare(passes, text):
    model, result, nodes = run(passes, text)
    with contextlib.suppress(agree.OriginalDoesNotRun):  # The runtime lacks a few, such as Swish.
        agree.assert_agree(model, result)
    return nodes


def assert_takes_a_batch(text):
    """The Reshape has the old batch size in its target, so it needs a repair."""
    model, result, _ = run("fix-dims: {shapes: {x: [N, 6]}}", text)
    with contextlib.suppress(NoKernel):
        agree.assert_agree_on_each_sample(model, result)


def takes_float16(row):
    return row["domain"] or "tensor(float16)" in onnx.defs.get_schema(row["name"], OPSET).inputs[0].types


def is_narrowed(text):
    _, result, _ = run("narrow-floats, infer-shapes", text)
    (value,) = (value for value in result.graph.value_info if value.name == "a")
    return value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16


unary = list(operators("unary", 1))
for row, op, element in unary:
    head = f"g ({element}[2,3] x) => (y)"
    nodes = run_and_compare("simplify", f"{head} {{ a = Transpose(x) b = {op}(a) y = Transpose(b) }}")
    assert nodes == [row["name"]], (op, nodes)
    assert_takes_a_batch(f"g ({element}[1,6] x) => (y) <int64[3] s = {{1, 2, 3}}> {{ a = {op}(x) y = Reshape(a, s) }}")
    if row["idempotent"] or row["involution"]:
        nodes = run_and_compare("simplify", f"{head} {{ a = {op}(x) y = {op}(a) }}")
        assert nodes.count(row["name"]) == int(row["idempotent"]), (op, nodes)
    is_plain = element == "float" and not row["name"].startswith("Is") and not row["reads_low_digits"]
    if is_plain and ((row["tame"] and takes_float16(row)) or row["grows"]):
        assert is_narrowed(f"{head} {{ a = {op}(x) y = Neg(a) }}") == row["tame"], op

binary = [each for each in operators("broadcasting", 2) if not each[0]["domain"]]
for row, op, element in binary:
    head = f"g ({element}[2,3] x, {element}[2,3] z) => (y)"
    _, _, nodes = run("cse", f"{head} {{ a = {op}(x, z) b = {op}(z, x) y = Concat<axis = 0>(a, b) }}")
    assert nodes.count(row["name"]) == (1 if row["commutes"] else 2), (op, nodes)
    if row["commutes"]:
        run_and_compare("cse", f"{head} {{ a = {op}(x, z) b = {op}(z, x) y = Concat<axis = 0>(a, b) }}")
    nodes = run_and_compare(
        "simplify", f"{head} {{ a = Transpose(x) b = Transpose(z) c = {op}(a, b) y = Transpose(c) }}"
    )
    assert nodes == [row["name"]], (op, nodes)

along_an_axis = [(row, op, "[1]") for row, op, _ in operators("reduction", 2) if not row["domain"]]
along_an_axis += [(row, op, "") for row, op, _ in operators("cumulative", 2) if not row["domain"]]
for row, op, dims in along_an_axis:
    weights = f"<int64{dims} k = {{1}}, int64[3] s = {{1, -1, 1}}>"
    assert_takes_a_batch(f"g (float[1,6] x) => (y) {weights} {{ a = {op}(x, k) y = Reshape(a, s) }}")
    if row["grows"]:
        assert not is_narrowed(f"g (float[2,3] x) => (y) {weights} {{ a = {op}(x, k) y = Neg(a) }}"), op

normalizations = [each for each in operators("weighted_last_axes", 2) if not each[0]["domain"]]
for row, op, _ in normalizations:
    weights = "<float[3] w = {1, 2, 3}, float[3] f = {4, 5, 6}>"
    nodes = run_and_compare("simplify", f"g (float[2,3] x) => (y) {weights} {{ a = {op}(x, w) y = Mul(a, f) }}")
    assert nodes == [row["name"]], (op, nodes)

random = [each for each in operators("random", 1) if not each[0]["domain"]]
for row, op, _ in random:
    text = f"g () => (y) <float[1,2] w = {{0.5, 0.5}}> {{ a = {op}(w) b = {op}(w) y = Sub(a, b) }}"
    assert run("include: shrink", text)[2].count(row["name"]) == 2, op

assert min(map(len, (unary, binary, along_an_axis))) > 10 and len(normalizations) >= 2 and len(random) >= 4
