"""backend.py FOLDER [STEP]: holds the folder and the shape analysis against ONNX's tests of each operator.

With its inputs made constant, no test may be refused, and what is folded must be the expected value. With its dims
static or named, what is inferred must be true of the expected values. With STEP, takes only each STEPth test.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from generate.node_tests import NodeTest, make_constant, node_tests
from onnx import numpy_helper
from server import Refused, Server
from stated_types import StatedTypes

LEAST_FOLDED = 1600


def is_expected(got: Any, want: Any) -> bool:
    if got.shape != want.shape or (got.dtype != want.dtype and want.dtype.kind not in "OU"):
        return False
    if want.dtype.kind in "iubOU":
        return bool(np.array_equal(got, want))
    tolerance = 1e-3 if want.dtype.itemsize >= 4 else 1e-2
    wide = complex if want.dtype.kind == "c" else float
    return bool(np.allclose(got.astype(wide), want.astype(wide), tolerance, tolerance / 10, equal_nan=True))


def untyped_copy(test: NodeTest) -> onnx.ModelProto:
    model = onnx.load_from_string(test.model.SerializeToString())
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    return model


def folds(test: NodeTest, server: Server) -> bool:
    model, feed = onnx.load_from_string(test.model.SerializeToString()), dict(test.inputs)
    for name in test.inputs:
        make_constant(model, feed, name)
    graph = server.optimize(model, "include: shrink")[0].graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    for output, want in zip(graph.output, test.outputs, strict=True):
        if output.name in constants:
            assert is_expected(numpy_helper.to_array(constants[output.name]), want), f"wrong value of {output.name}"
    return all(output.name in constants for output in graph.output)


def check_shapes(test: NodeTest, server: Server, names_dims: bool) -> None:
    model, feed = untyped_copy(test), dict(test.inputs)
    for name, data in list(test.inputs.items())[1:]:
        if data.ndim < 2:
            make_constant(model, feed, name)
    for position, value in enumerate(model.graph.input if names_dims else []):
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            dim.dim_param = f"d{position}_{axis}"
    graph = server.optimize(model, "infer-shapes")[0].graph
    stated = StatedTypes(graph, feed)
    for output, want in zip(graph.output, test.outputs, strict=True):
        stated.assert_true_of(output, want)


def main(folder: Path, step: int = 1) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    server = Server(folder / "model.onnx")
    tests = node_tests()[::step]
    folded = failures = 0
    for test in tests:
        try:
            folded += folds(test, server)
            for names_dims in (False, True):
                check_shapes(test, server, names_dims)
        except (AssertionError, Refused) as error:
            failures += 1
            print(f"{test.name}: {error}")
    print(f"{len(tests)} tests, {folded} folded, {failures} failures")
    return 1 if failures or folded * step < LEAST_FOLDED else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
