"""Seeded nodes of each operator that is folded without the runtime, with odd shapes and extreme numbers."""

import subprocess
from pathlib import Path

import agree
import numpy as np
import onnx
import pytest
from models import optimized
from onnx import helper, numpy_helper
from places import needs_strace
from seeded import rng

FOLD = ("-p", "constant-fold: {max-growth: 99999999}")
INTEGERS, NUMBERS = [np.int32, np.int64], [np.int32, np.int64, np.float32]
REALS, WHOLE = np.arange(70, dtype=np.float32), np.arange(70)
ODD_BOOLS = WHOLE.astype(np.uint8).view(bool)


def pick(choices):
    return choices[rng.integers(len(choices))]


def dims():
    """Of more elements than the shape analysis follows, which would fold the node by itself."""
    return list(rng.permutation([5, 14, *rng.integers(1, 4, rng.integers(3))]))


def array(kind, shape, extreme=True):
    if kind is bool:
        return np.asarray(rng.random(shape) < 0.5)
    odd = [np.inf, -np.inf, np.nan, 0.5, -2.75, 1e-42] if kind is np.float32 else [np.iinfo(kind).max, -(2**30)]
    return np.asarray(rng.choice(np.array([*range(-4, 5), *(odd if extreme else [])], kind), shape))


def broadcasting(*kinds):
    whole = dims()
    shapes = [[pick([1, length]) for length in whole[rng.integers(len(whole) + 1) :]] for _ in kinds]
    shapes[rng.integers(len(kinds))] = whole
    return [array(kind, shape) for kind, shape in zip(kinds, shapes, strict=True)]


def cases():
    """Yields an operator, its operands and its attributes."""
    kind, shape = pick([*NUMBERS, bool]), dims()
    data, axis = array(kind, shape), int(rng.integers(-len(shape), len(shape)))
    for op in ["Add", "Sub", "Mul", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]:
        yield op, broadcasting(*[pick(NUMBERS)] * 2), {}
    for op in ["Div", "Mod", "Min", "Max"]:
        first, second = broadcasting(*[pick(INTEGERS)] * 2)
        yield op, [first, np.where(second == 0, 3, second).astype(second.dtype)], {}
    for op in ["And", "Or", "Xor", "Equal"]:
        yield op, broadcasting(bool, bool), {}
    yield "Not", [array(bool, shape)], {}
    yield pick(["Neg", "Abs"]), [array(pick(INTEGERS), shape)], {}
    yield "Where", broadcasting(bool, *[pick(NUMBERS)] * 2), {}
    for to in [*NUMBERS, bool]:
        source = array(kind, shape, extreme=to is bool or (kind in INTEGERS and to in INTEGERS))
        yield "Cast", [source], {"to": helper.np_dtype_to_tensor_dtype(np.dtype(to))}
        yield "CastLike", [source, array(to, [])], {}
    yield "Cast", [array(np.float32, shape, extreme=False) * np.float32(0.7)], {"to": onnx.TensorProto.INT64}
    step = pick([-3, -1, 1, 2])
    yield "Range", list(np.array([5, 5 + step * 70 + rng.integers(3), step], pick(INTEGERS))), {}
    yield "Expand", [data, np.zeros(0, np.int64)], {}
    yield "Tile", [data, rng.integers(1, 3, len(shape))], {}
    longest = int(np.argmax(shape))
    yield "Slice", [data, *np.array([[pick([-1, 9, 99])], [pick([0, -12, -(2**63)])], [longest], [pick([-1, -4])]])], {}
    places = rng.integers(-shape[axis], shape[axis], [rng.integers(1, length + 1) for length in shape])
    yield "GatherElements", [data, places], {"axis": axis}
    yield "Trilu", [array(pick([np.float32, np.int64]), shape), np.array(rng.integers(-3, 4))], {"upper": pick([0, 1])}
    depth = rng.integers(1, len(shape) + 1)
    slices = rng.permutation(np.argwhere(np.ones(shape[:depth])))[:6] - rng.integers(2) * np.array(shape[:depth])
    yield "ScatterND", [data, slices, array(kind, [len(slices), *shape[depth:]])], {}


def model_with(nodes):
    graph = helper.make_graph([], "g", [], [])
    for number, (op, operands, attributes) in enumerate(nodes):
        names = [f"c{number}_{index}" for index in range(len(operands))]
        graph.initializer.extend(map(numpy_helper.from_array, map(np.asarray, operands), names))
        graph.node.append(helper.make_node(op, names, [f"y{number}"], **attributes))
        graph.output.add(name=f"y{number}")
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def assert_folds_as_the_runtime(model, stem):
    folded = optimized(model, stem, *FOLD)
    assert {node.op_type for node in folded.graph.node} == {"Constant"}
    wanted, got = (agree.session(each).run(None, {}) for each in (model, folded))
    for node, want, result in zip(model.graph.node, wanted, got, strict=True):
        np.testing.assert_array_equal(result, want, err_msg=str(node), strict=True)
        assert np.array_equal(np.signbit(result) & (result == 0), np.signbit(want) & (want == 0)), node


def starts_the_worker(stem):
    trace = ["strace", "--follow-forks", "--trace=execve", "--output=calls.txt"]
    # The leak checker of a sanitized build cannot run under strace, so the status says nothing.
    subprocess.run([*trace, "onnx-opt", f"{stem}.in.onnx", *FOLD, "-o", "traced.onnx"], check=False)
    assert Path("traced.onnx").read_bytes() == Path(f"{stem}.out.onnx").read_bytes()
    return "onnx-opt-worker" in Path("calls.txt").read_text()


@needs_strace
def test_common_nodes_fold_without_the_runtime():
    assert_folds_as_the_runtime(model_with([case for _ in range(25) for case in cases()]), "common")
    assert not starts_the_worker("common")


def test_bools_may_be_any_byte():
    casts = [("Cast", [bools], {"to": onnx.TensorProto.INT64}) for bools in (ODD_BOOLS, ODD_BOOLS[:4])]
    assert_folds_as_the_runtime(model_with([*casts, ("Xor", [ODD_BOOLS, ODD_BOOLS[::-1]], {})]), "bytes")


@needs_strace
@pytest.mark.parametrize(
    "case",
    [
        ("Where", [WHOLE % 2 == 0, -REALS, REALS], {}),
        ("Cast", [REALS * np.float32(1e9)], {"to": onnx.TensorProto.INT32}),
        ("Cast", [WHOLE + 2**60 + 2**36], {"to": onnx.TensorProto.FLOAT}),
        ("Cast", [ODD_BOOLS], {"to": onnx.TensorProto.INT8}),
        ("Mod", [WHOLE + 2**60, np.array(7)], {"fmod": 1}),
        ("ScatterND", [REALS, np.array([[1], [1]]), REALS[5:7]], {}),
        ("ScatterND", [REALS, np.array([[1], [2]]), REALS[5:7]], {"reduction": "add"}),
    ],
    ids=lambda case: case[0],
)
def test_runtime_folds_what_only_it_can_say(case):
    assert_folds_as_the_runtime(model_with([case]), "odd")
    assert starts_the_worker("odd")


@pytest.mark.parametrize(
    "case",
    [
        ("Add", [WHOLE, WHOLE.astype(np.int32)], {}),
        ("Add", [WHOLE, WHOLE[:69]], {}),
        ("And", [WHOLE, WHOLE], {}),
        ("Div", [WHOLE, WHOLE], {}),
        ("Where", [WHOLE, WHOLE, WHOLE], {}),
        ("Range", [np.array(0), np.array(99), np.array(0)], {}),
        ("Tile", [REALS, np.array([2, 2])], {}),
        ("Tile", [REALS, np.array([2], np.int32)], {}),
        ("GatherElements", [REALS, WHOLE.astype(np.int16)], {}),
        ("GatherElements", [REALS, WHOLE + 1], {}),
        ("ScatterND", [REALS, np.array([[70]]), REALS[:1]], {}),
        ("ScatterND", [REALS, np.array([[1]]), REALS[:2]], {}),
        ("Trilu", [REALS], {}),
    ],
    ids=lambda case: case[0],
)
def test_what_no_runtime_would_run_stays(case):
    assert [node.op_type for node in optimized(model_with([case]), "invalid", *FOLD).graph.node] == [case[0]]
