"""What is asked of each pipeline on a generated model. A trial returns the rewrites that were made."""

from __future__ import annotations

import functools
import random
import shutil
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from generate.builder import OPSETS
from generate.wrappers import as_function, followed_by, with_layers, with_types_of
from original import HALF_ROUNDING, NEWEST_OPSET_OF_RUNTIME, QUANTIZATION, Original, Sample, Unusable, in_runtime
from reference import in_reference, opset_of
from server import Refused, Server
from stated_types import StatedTypes

Rewrites = dict[str, int]
Trial = Callable[[Original, Server, random.Random], Rewrites]


def judged(original: Original, server: Server, passes: str, precision: float = 0, target: str = "") -> Rewrites:
    result, rewrites = server.optimize(original.model, passes, target)
    samples = original.samples
    if precision:
        # A lossy pipeline assumes that inputs are of an ordinary size.
        samples = [sample for sample in samples if all(map(is_ordinary, (*sample.feed.values(), *sample.outputs)))]
    judge_unless_warned(original, server, result, precision, samples)
    return rewrites


def judge_unless_warned(
    original: Original, server: Server, result: onnx.ModelProto, precision: float, samples: list[Sample]
) -> None:
    try:
        original.judge(result, precision, samples)
    except AssertionError:
        if not any("empty tensors" in warning for warning in server.warnings):
            raise
        original.excuses.add("the tool warns that the old opset has no allowzero")


def is_ordinary(data: np.ndarray) -> bool:
    return data.dtype.kind != "f" or bool(np.all((data == 0) | ((np.abs(data) > 1e-7) & (np.abs(data) < 30))))


def shrink(original: Original, server: Server, _: random.Random) -> Rewrites:
    result, rewrites = server.optimize(original.model, "include: shrink")
    original.judge(result)
    again, more = server.optimize(result, "include: shrink")
    if more and "settle-lengths" in rewrites:
        original.judge(again)
        original.excuses.add("a second run folds a length that the first one settled")
    else:
        assert not more, f"a second run made {more}"
    del result.graph.value_info[:]
    assert result.ByteSize() <= 1.1 * original.model.ByteSize() + 1024, "the model grew"
    return rewrites


def transformer(original: Original, server: Server, _: random.Random) -> Rewrites:
    return judged(original, server, "include: transformer")


def speed(original: Original, server: Server, rng: random.Random) -> Rewrites:
    """The preset's rewrites, wherever they apply and without timing."""
    forms = ["conv-by-matmul", "conv-over-image", "conv-transpose-by-shuffle", "pool-by-rows", "resize-by-rows"]
    chosen = [*rng.sample(forms, 4), rng.choice(["attention-by-heads", "attention-in-tiles"])]
    return judged(original, server, f"include: shrink, simplify: {{patterns: [less-work, {', '.join(chosen)}]}}")


def fp16(original: Original, server: Server, _: random.Random) -> Rewrites:
    return judged(original, server, "include: fp16", HALF_ROUNDING)


def int8(original: Original, server: Server, rng: random.Random) -> Rewrites:
    """The preset's passes, calibrated on the inputs on which they are then judged."""
    folder = server.scratch.with_suffix(".samples")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, sample in enumerate(original.samples):
        np.savez(folder / f"{number}.npz", **sample.feed)
    options = f"samples: '{folder}', form: {rng.choice(['qdq', 'qoperator', 'weights-only'])}"
    passes = f"include: shrink, convert-opset: {{to: 13, at-least: true}}, quantize: {{{options}}}"
    return judged(original, server, f"{passes}, dedup-weights, dead-node-elim", QUANTIZATION)


def cut(original: Original, server: Server, _: random.Random) -> Rewrites:
    return judged(original, server, "include: cut")


def convert_opset(original: Original, server: Server, rng: random.Random) -> Rewrites:
    opset = rng.choice(OPSETS)
    result, rewrites = server.optimize(original.model, f"convert-opset: {opset}")
    assert opset_of(result) in (opset, 0)
    try:
        judge_unless_warned(original, server, result, 0, original.samples)
    except Exception as error:
        raise AssertionError(f"to {opset}: {error}") from error
    return rewrites


def lower_ops(original: Original, server: Server, _: random.Random) -> Rewrites:
    def can_be_lowered(name: str) -> bool:
        schema: Any = onnx.defs.get_schema(name)
        return bool(name == "Flatten" or schema.has_function or schema.has_context_dependent_function)

    names = sorted(filter(can_be_lowered, {node.op_type for node in original.model.graph.node if not node.domain}))
    return judged(original, server, f"lower-ops: [{', '.join(names)}]") if names else {}


def infer_shapes(original: Original, server: Server, _: random.Random) -> Rewrites:
    result, rewrites = server.optimize(original.model, "infer-shapes")
    values = [*result.graph.output, *result.graph.value_info]
    exposed = onnx.load_from_string(original.model.SerializeToString())
    exposed.graph.output.extend(onnx.ValueInfoProto(name=value.name) for value in result.graph.value_info)
    run = in_runtime(exposed)
    for sample in original.samples:
        stated = StatedTypes(result.graph, sample.feed)
        try:
            outputs = run(sample.feed)
        except Exception:  # NumPy has no type for one of the inner values.
            continue
        try:
            for value, data in zip(values, outputs, strict=True):
                stated.assert_true_of(value, data)
        except AssertionError:
            if original.agrees_with_itself(in_reference, sample):
                raise
            original.excuses.add("the engines disagree on the original")
    return rewrites


def batch(original: Original, server: Server, _: random.Random) -> Rewrites:
    """`original` takes one sample. With a batch, it must give the results for each, one after the other."""
    feeds = [sample.feed for sample in original.samples]
    if not feeds[0] or any(data.shape[:1] != (1,) for data in feeds[0].values()):
        raise Refused("the inputs have no batch axis")
    outputs = {output.name for output in original.model.graph.output}
    if any(node.op_type == "Shape" and node.output[0] in outputs for node in original.model.graph.node):
        return {}  # That output is meant to tell the new batch size.
    shapes = ", ".join(f"{name}: {['N', *data.shape[1:]]}" for name, data in feeds[0].items())
    result, rewrites = server.optimize(original.model, f"fix-dims: {{shapes: {{{shapes}}}}}")
    original.judge(result, samples=original.samples[:1])
    batched = in_runtime(result)({name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]})
    for index, sample in enumerate(original.samples):
        parts = [part_for_sample(*pair, index, len(feeds)) for pair in zip(batched, sample.outputs, strict=True)]
        assert not (complaint := original.complaint_about(parts, sample, original.precision)), complaint
    return rewrites


def part_for_sample(whole: np.ndarray, single: np.ndarray, index: int, count: int) -> np.ndarray:
    """The batch may lie along any one axis. An output that does not depend on the inputs has none."""
    grown = [axis for axis in range(min(whole.ndim, single.ndim)) if whole.shape[axis] != single.shape[axis]]
    return np.split(whole, count, grown[0])[index] if grown else whole


def variant_of(original: Original, model: onnx.ModelProto) -> Original:
    """Another model on the same inputs."""
    try:
        variant = Original(model, [sample.feed for sample in original.samples])
    except Unusable as error:
        raise Refused("the model cannot be varied so") from error
    variant.excuses = original.excuses
    return variant


def maybe_in_function(original: Original, rng: random.Random) -> onnx.ModelProto:
    return as_function(original.model) if rng.random() < 0.25 else original.model


def as_before(original: Original, result: onnx.ModelProto) -> onnx.ModelProto:
    """Without functions, and with the original's types."""
    sample = original.samples[0]
    outputs = {port.name: data for port, data in zip(original.model.graph.output, sample.outputs, strict=True)}
    return with_types_of(sample.feed | outputs, onnx.inliner.inline_local_functions(result))


def legalize(target: str, original: Original, server: Server, rng: random.Random) -> Rewrites:
    result, rewrites = server.optimize(maybe_in_function(original, rng), "dead-node-elim", target)
    samples = original.samples
    if opset_of(result) < 14:
        # There a Reshape cannot be told to make a length 0.
        samples = [sample for sample in samples if all(np.size(data) for data in sample.feed.values())]
    result = as_before(original, result)
    try:
        original.judge(result, samples=samples)
    except AssertionError as error:
        if target == "onnxruntime" or "NOT_IMPLEMENTED" not in str(error):
            raise
        original.judge(result, samples=samples, engines=[(in_reference, len(samples))])
    return rewrites


def convert_types(original: Original, server: Server, rng: random.Random) -> Rewrites:
    types = rng.choice(
        ["float16: float, double: float", "int64: int32", "float: double, int32: int64, scope: interface"]
    )
    result, rewrites = server.optimize(maybe_in_function(original, rng), f"convert-types: {{{types}}}")
    # Values that are computed at run time are taken to fit.
    samples = [each for each in original.samples if all(map(fits_32_bits, (*each.feed.values(), *each.outputs)))]
    try:
        original.judge(as_before(original, result), samples=samples)
    except AssertionError as error:
        if "All inputs to 'Range' op must be of the same type" not in str(error):
            raise
        original.excuses.add("the runtime takes an int32 that comes from a shape for an int64")
    return rewrites


def fits_32_bits(data: np.ndarray) -> bool:
    if data.dtype == np.int64:
        return bool(np.all(data == data.astype(np.int32)))
    return data.dtype not in (np.float16, np.float64) or is_ordinary(data)


def first_output_of_floats(original: Original) -> np.ndarray:
    first = original.samples[0].outputs[0]
    if not isinstance(first, np.ndarray) or first.dtype.kind != "f" or first.ndim == 0 or first.shape[-1] == 0:
        raise Refused("the first output holds no rows of floats")
    return first


def compress(original: Original, server: Server, rng: random.Random) -> Rewrites:
    layered = variant_of(original, with_layers(original.model, first_output_of_floats(original), rng))
    name, target = rng.choice(["w4", "w8", "dynamic-int8"]), rng.choice(["", "onnxruntime", "openvino"])
    if opset_of(original.model) >= NEWEST_OPSET_OF_RUNTIME:
        target = ""  # No engine runs what the other targets then get.
    precision = QUANTIZATION * (4 if name == "w4" else 1)
    layered.samples = [each for each in layered.samples if all(np.size(data) for data in each.feed.values())]
    return judged(layered, server, f"include: {name}", precision, target)


def merge(original: Original, server: Server, rng: random.Random) -> Rewrites:
    """With itself: under an If, or beside it, where only the copy's outputs are then kept."""
    other = server.scratch.with_suffix(f".{rng.getrandbits(32)}.onnx")
    onnx.save(original.model, other)
    steps = f"merge-models: {{model: '{other}', if: other}}, bind-inputs: {{other: {rng.choice(['true', 'false'])}}}"
    # ONNX Runtime cannot always inline an If whose condition is constant, so shrink must.
    ending = ", include: shrink"
    if rng.random() < 0.5:
        ending = rng.choice(["", ending])
        outputs = [each.name for each in original.model.graph.output]
        names = {f"{name}_2": name for name in outputs}
        steps = (
            f"merge-models: '{other}', extract-subgraph: {{outputs: {list(names)}}}, rename-io: {{outputs: {names}}}"
        )
    try:
        result, rewrites = server.optimize(original.model, steps + ending)
    finally:
        other.unlink()
    known = {each.name for each in result.graph.input}
    result.graph.input.extend(each for each in original.model.graph.input if each.name not in known)
    original.judge(result)
    return rewrites


def process(original: Original, server: Server, rng: random.Random) -> Rewrites:
    first = first_output_of_floats(original)
    operator = rng.choice(["Softmax", "Sigmoid"])
    attributes = {"axis": first.ndim - 1} if operator == "Softmax" else {}
    if first.shape[2:] == (1, 1):
        raise Refused("its classes would be looked for along the second axis")
    longer = variant_of(original, followed_by(original.model, operator, None, **attributes))
    steps = f"postprocess: {{{operator.lower()}: true}}"
    name, picture = next(iter(original.samples[0].feed.items()), ("", np.zeros(0)))
    if np.ndim(picture) == 4 and picture.dtype == np.float32:
        steps += f", preprocess: {{input: '{name}', model-layout: NCHW, layout: NHWC, divide: 0.5}}"
        steps += f", preprocess: {{input: '{name}', model-layout: NHWC, layout: NCHW, divide: 2}}"
    result, rewrites = server.optimize(original.model, steps + rng.choice(["", ", include: shrink"]))
    longer.judge(result)
    return rewrites


TARGETS = ["onnxruntime", "openvino", "opencv", "tract", "mnn", "tensorrt"]
# Those that may refuse a model, with the cause.
REFUSING: dict[str, Trial] = {
    "int8": int8,
    "convert-opset": convert_opset,
    "lower-ops": lower_ops,
    "batch": batch,
    "compress": compress,
    "convert-types": convert_types,
    "merge": merge,
    "process": process,
    **{target: functools.partial(legalize, target) for target in TARGETS},
}
TRIALS: dict[str, Trial] = {
    "shrink": shrink,
    "transformer": transformer,
    "speed": speed,
    "fp16": fp16,
    "cut": cut,
    "infer-shapes": infer_shapes,
    **REFUSING,
}
