"""agree.py A B: runs two models in ONNX Runtime on seeded inputs and fails unless their outputs agree."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

ort.set_default_logger_severity(4)

# Each run gives the dynamic dims these sizes in turn. Sizes that the original refuses are passed over.
SIZES = [(2, 3, 4, 5), (1,), (5, 2, 3), (3,), (4, 1), (8,), (0, 2), (2, 0), (0,)]


class OriginalDoesNotRun(Exception):
    pass


def load(path: Path) -> onnx.ModelProto:
    if path.suffix in (".onnx", ".json", ".textproto"):
        return onnx.load(path)
    return onnx.parser.parse_model(path.read_text())


def session(model: onnx.ModelProto, optimizes: bool = False) -> ort.InferenceSession:
    options = ort.SessionOptions()
    if not optimizes:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def feed(model: onnx.ModelProto, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    sizes = SIZES[seed]
    bound: dict[object, int] = {}
    defaults = {tensor.name for tensor in model.graph.initializer}
    inputs = {}
    for value in model.graph.input:
        if value.name in defaults:
            continue
        tensor = value.type.tensor_type
        shape = [
            dim.dim_value
            if dim.HasField("dim_value")
            else bound.setdefault(dim.dim_param or object(), sizes[len(bound) % len(sizes)])
            for dim in tensor.shape.dim
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        data = rng.integers(0, 2, shape) if dtype.kind in "iub" else 2 * rng.standard_normal(shape)
        inputs[value.name] = np.asarray(data).astype(dtype)
    return inputs


def assert_close(want: Any, got: Any) -> None:
    if isinstance(want, list):
        for pair in zip(want, got, strict=True):
            assert_close(*pair)
    elif want.dtype.kind == "f":
        tolerance = 1e-2 if want.dtype == np.float16 else 1e-4
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=1e-6 + tolerance * min(scale, 100) / 10, strict=True)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def check(model: onnx.ModelProto) -> None:
    # Small tests leave the types of their outputs to inference.
    onnx.checker.check_model(onnx.shape_inference.infer_shapes(model, strict_mode=True))


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        check(model)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def assert_agree(original: onnx.ModelProto, result: onnx.ModelProto) -> None:
    if is_valid(original):
        onnx.shape_inference.infer_shapes(result, check_type=True, strict_mode=True)
        if all(output.type.tensor_type.HasField("shape") for output in result.graph.output):
            check(result)
    assert [output.name for output in result.graph.output] == [output.name for output in original.graph.output]
    try:
        reference = session(original)
    except Exception as error:
        raise OriginalDoesNotRun(error) from error
    candidate = session(result)
    quiet = ort.RunOptions()
    quiet.log_severity_level = 4
    compared = 0
    for seed in range(len(SIZES)):
        inputs = feed(original, seed)
        try:
            wanted = reference.run(None, inputs, quiet)
        except Exception:  # The runtime's errors share no base class.
            continue
        try:
            assert_close(wanted, candidate.run(None, inputs, quiet))
        except Exception as error:
            raise AssertionError(f"with inputs {[value.shape for value in inputs.values()]}: {error}") from error
        compared += 1
    if compared == 0:
        raise OriginalDoesNotRun("the original ran on none of the inputs")


def assert_agree_on(
    original: onnx.ModelProto, result: onnx.ModelProto, given: dict[str, Any], in_float16: bool
) -> None:
    """Inputs that are not given are random. One number fills its input."""
    inputs = feed(original, 0)
    for name, data in given.items():
        inputs[name] = np.full(np.shape(data) or inputs[name].shape, data).astype(inputs[name].dtype)
    onnx.shape_inference.infer_shapes(result, check_type=True, strict_mode=True)
    wanted = session(original).run(None, inputs)
    if not in_float16:
        for optimizes in (False, True):
            assert_close(wanted, session(result, optimizes).run(None, inputs))
        return
    for want, got in zip(wanted, ReferenceEvaluator(result).run(None, inputs), strict=True):
        np.testing.assert_allclose(got, want, rtol=0.01, atol=0.01, strict=True)


def assert_agree_on_each_sample(original: onnx.ModelProto, batched: onnx.ModelProto) -> None:
    """`original` takes one sample. What `batched` gives for three must be its results, one after the other."""
    samples = [feed(original, seed) for seed in range(3)]
    reference = session(original)
    wanted = [np.concatenate(parts) for parts in zip(*(reference.run(None, each) for each in samples), strict=True)]
    batch = {name: np.concatenate([each[name] for each in samples]) for name in samples[0]}
    assert_close(wanted, session(batched).run(None, batch))


if __name__ == "__main__":
    assert_agree(load(Path(sys.argv[1])), load(Path(sys.argv[2])))
