"""backend.py FOLDER [STEP]: shrinks ONNX's backend node tests with their inputs made constant.

None may be refused, and what is folded must be the expected value. Prints how many were folded.
With STEP, takes only each STEPth case.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

CASES = Path(onnx.__file__).parent / "backend/test/data/node"


def constant_model(case: Path) -> onnx.ModelProto | None:
    """Nothing for a case with sequences or optionals, which cannot be initializers."""
    model = onnx.load(case / "model.onnx")
    if not all(value.type.HasField("tensor_type") for value in (*model.graph.input, *model.graph.output)):
        return None
    for index, value in enumerate(model.graph.input):
        tensor = model.graph.initializer.add()
        tensor.CopyFrom(onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb"))
        tensor.name = value.name
    del model.graph.input[:]
    model.ir_version = max(model.ir_version, 4)
    return model


def is_expected(got: Any, want: Any) -> bool:
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    if want.dtype.kind in "iubO":
        return bool(np.array_equal(got, want))
    tolerance = 1e-3 if want.dtype.itemsize >= 4 else 1e-2
    return bool(np.allclose(got.astype(complex), want.astype(complex), tolerance, tolerance / 10, equal_nan=True))


def main(folder: Path, step: int = 1) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    source, result = folder / "source.onnx", folder / "result.onnx"
    tried = folded = failures = 0
    for case in sorted(CASES.iterdir())[::step]:
        if (model := constant_model(case)) is None:
            continue
        tried += 1
        onnx.save(model, source)
        run = subprocess.run(["onnx-opt", "--pipeline=shrink", source, "-o", result], capture_output=True, check=False)
        if run.returncode != 0:
            failures += 1
            print(f"{case.name}: refused: {run.stderr.decode()[:200]}")
            continue
        graph = onnx.load(result).graph
        constants = {tensor.name: tensor for tensor in graph.initializer}
        constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
        folded += all(output.name in constants for output in graph.output)
        for index, output in enumerate(graph.output):
            want = numpy_helper.to_array(onnx.load_tensor(case / f"test_data_set_0/output_{index}.pb"))
            if output.name in constants and not is_expected(numpy_helper.to_array(constants[output.name]), want):
                failures += 1
                print(f"{case.name}: wrong value of {output.name}")
    print(f"{tried} cases, {folded} folded, {failures} failures")
    return 1 if failures or folded * step < 1200 else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
