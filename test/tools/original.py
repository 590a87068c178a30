"""A generated model with its inputs and results, and the judge of what a pipeline makes of it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import agree
import numpy as np
import onnx
from onnx import numpy_helper
from reference import Runner, in_reference, known_fault_in, opset_of

Feed = dict[str, Any]
# Each with the number of samples that it runs.
Engines = list[tuple[Callable[[onnx.ModelProto], Runner], int]]

NEWEST_OPSET_OF_RUNTIME = 28
# Relative errors: of float32 and float16 arithmetic that is done in another order, and of 8-bit numbers.
ROUNDING, HALF_ROUNDING, QUANTIZATION = 2**-21, 2**-10, 2**-6
# A result may be this many times as far from the original as that moves when its own numbers are rounded.
MARGIN = 20
MAX_ELEMENTS = 100_000


class Unusable(Exception):
    """The model is invalid, or runs on none of its inputs."""


@dataclass
class Sample:
    feed: Feed
    outputs: list[Any]


def in_runtime(model: onnx.ModelProto, optimizes: bool = False) -> Runner:
    if opset_of(model) > NEWEST_OPSET_OF_RUNTIME:
        return in_reference(model)
    return functools.partial(agree.session(model, optimizes).run, None)


def in_optimizing_runtime(model: onnx.ModelProto) -> Runner:
    return in_runtime(model, optimizes=True)


def in_older_opset(model: onnx.ModelProto) -> Runner | None:
    """A model that is too new for the runtime, as one of the runtime's newest opset, if it is valid there."""
    if opset_of(model) <= NEWEST_OPSET_OF_RUNTIME:
        return None
    older = onnx.load_from_string(model.SerializeToString())
    next(each for each in older.opset_import if not each.domain).version = NEWEST_OPSET_OF_RUNTIME
    try:
        full_check(older)
    except Exception:
        return None
    return in_runtime(older)


def full_check(model: onnx.ModelProto) -> None:
    """The checker insists on a shape for each output, which generated models leave to inference."""
    typed = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    typed.graph.value_info.extend(output for output in typed.graph.output if output.type.WhichOneof("value"))
    del typed.graph.output[:]
    onnx.checker.check_model(typed, full_check=True)


def distance(want: Any, got: Any) -> float:
    """The largest difference of two elements; infinite if only one of them is a number, or the shapes differ."""
    if want.dtype.kind in "UO" and got.dtype.kind in "UO":
        return 0.0 if np.array_equal(want, got) else float("inf")
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return float("inf")
    if want.dtype.kind != "f":
        return 0.0 if want.tobytes() == got.tobytes() or np.array_equal(want, got) else float("inf")
    with np.errstate(all="ignore"):
        gaps = np.abs(want.astype(np.float64) - got.astype(np.float64))
    is_same = (want == got) | (np.isnan(want) & np.isnan(got))
    return float(np.nan_to_num(gaps[~is_same], nan=np.inf, posinf=np.inf).max(initial=0))


def tolerance_for(want: Any, precision: float) -> float:
    if want.dtype.kind != "f":
        return 0.0
    precision = max(precision, HALF_ROUNDING / 2 if want.dtype.itemsize < 4 else 0)
    return MARGIN * precision * max(float(np.abs(want[np.isfinite(want)]).max(initial=0)), 1)


def are_close(wanted: list[Any], outputs: list[Any], precision: float) -> bool:
    return all(distance(want, got) <= tolerance_for(want, precision) for want, got in zip(wanted, outputs, strict=True))


def where_finite(wanted: list[Any], outputs: list[Any]) -> list[Any]:
    """The outputs, but with the wanted values where those are no finite numbers."""
    return [
        np.where(np.isfinite(want), got, want) if want.dtype.kind == "f" and want.shape == got.shape else got
        for want, got in zip(wanted, outputs, strict=True)
    ]


class Original:
    def __init__(self, model: onnx.ModelProto, feeds: list[Feed]) -> None:
        self.model = model
        self.samples: list[Sample] = []
        self.runners: dict[Callable[[onnx.ModelProto], Runner], Runner] = {}
        self.excuses: set[str] = set()
        try:
            full_check(model)
            run = self.runners[in_runtime] = in_runtime(model)
            second_opinion = in_older_opset(model)
        except Exception as error:  # These libraries' errors share no base class.
            raise Unusable from error
        for feed in feeds:
            try:
                outputs = run(feed)
                # The reference evaluator takes shapes that the specification forbids, and the runtime does not.
                if not second_opinion or are_close(outputs, second_opinion(feed), HALF_ROUNDING):
                    self.samples.append(Sample(feed, outputs))
            except Exception:
                continue
        sizes = [np.size(output) for sample in self.samples for output in sample.outputs]
        if not self.samples or max(sizes, default=0) > MAX_ELEMENTS:
            raise Unusable
        has_halves = any(data.dtype == np.float16 for data in feeds[0].values())
        self.precision = HALF_ROUNDING if has_halves else ROUNDING

    def agrees_with_itself(self, engine: Callable[[onnx.ModelProto], Runner], sample: Sample) -> bool:
        try:
            if engine not in self.runners:
                self.runners[engine] = engine(self.model)
            return are_close(sample.outputs, self.runners[engine](sample.feed), self.precision)
        except Exception:
            return False

    def noise(self, sample: Sample, precision: float) -> list[float]:
        """How far each output moves when inputs and weights are changed by that share of themselves."""
        numbers = np.random.default_rng(0)

        def shaken(data: Any) -> Any:
            if data.dtype.kind != "f":
                return data
            with np.errstate(all="ignore"):
                return np.asarray(data * (1 + precision * numbers.uniform(-2, 2, data.shape))).astype(data.dtype)

        noise = [0.0] * len(sample.outputs)
        for _ in range(8):
            model = onnx.load_from_string(self.model.SerializeToString())
            for tensor in model.graph.initializer:
                # Vectors may be the scales of a Resize, and single numbers may have to divide a length.
                if len(tensor.dims) > 1:
                    tensor.CopyFrom(numpy_helper.from_array(shaken(numpy_helper.to_array(tensor)), tensor.name))
            try:
                outputs = in_runtime(model)({name: shaken(data) for name, data in sample.feed.items()})
            except Exception:
                continue
            noise = list(map(max, noise, map(distance, sample.outputs, outputs)))
        return noise

    def overflows(self, sample: Sample) -> bool:
        """Whether the square of an input or a weight is beyond its type."""
        arrays = [*sample.feed.values(), *map(numpy_helper.to_array, self.model.graph.initializer)]
        reals = [data[data > -np.inf] for data in arrays if data.dtype.kind == "f" and data.dtype.isbuiltin == 1]
        return any(np.any(np.abs(data) > np.sqrt(np.finfo(data.dtype).max)) for data in reals)

    def complaint_about(self, outputs: list[Any], sample: Sample, precision: float) -> str:
        if are_close(sample.outputs, outputs, precision):
            return ""
        if self.overflows(sample) and are_close(sample.outputs, where_finite(sample.outputs, outputs), precision):
            self.excuses.add("the original overflows")
            return ""
        noise = self.noise(sample, precision)
        for output, want, got, moved in zip(self.model.graph.output, sample.outputs, outputs, noise, strict=True):
            if (want.shape, want.dtype) != (got.shape, got.dtype):
                return f"{output.name} was {want.dtype}{want.shape} and is {got.dtype}{got.shape}"
            if distance(want, got) > tolerance_for(want, precision) + MARGIN * moved:
                return f"{output.name} is off by {distance(want, got):.3g}, where rounding moves it by {moved:.3g}"
        self.excuses.add("rounding that the original magnifies as much")
        return ""

    def engines_for(self, result: onnx.ModelProto, count: int) -> Engines:
        if opset_of(self.model) > NEWEST_OPSET_OF_RUNTIME:
            return [(in_reference, count)]
        engines: Engines = [(in_runtime, count), (in_optimizing_runtime, 1)]
        is_standard = all(each.domain != "com.microsoft" for each in result.opset_import)
        return [*engines, (in_reference, 1)] if is_standard else engines

    def judge(
        self,
        result: onnx.ModelProto,
        precision: float = 0,
        samples: list[Sample] | None = None,
        engines: Engines | None = None,
    ) -> None:
        """Fails unless the result is valid and gives the original's outputs in each engine that the original does."""
        full_check(result)
        assert [each.name for each in result.graph.output] == [each.name for each in self.model.graph.output]
        samples = self.samples if samples is None else samples
        for engine, count in engines or self.engines_for(result, len(samples)):
            runner = functools.cache(functools.partial(engine, result))
            for sample in samples[:count]:
                try:
                    complaint = self.complaint_about(runner()(sample.feed), sample, max(precision, self.precision))
                except Exception as error:
                    complaint = f"{type(error).__name__}: {error}"
                if not complaint:
                    continue
                if engine is in_reference and (fault := known_fault_in(result)):
                    self.excuses.add(f"the reference evaluator's fault with {fault}")
                    continue
                is_empty = any(data.size == 0 for data in sample.feed.values())
                if engine is in_optimizing_runtime and is_empty and "cannot be reshaped" in complaint:
                    self.excuses.add("the runtime's optimizer writes a -1 into the shape of an empty tensor")
                    continue
                # The runtime takes some inputs that the specification forbids, and each engine has bugs.
                if self.agrees_with_itself(in_reference, sample) and self.agrees_with_itself(engine, sample):
                    shapes = [data.shape for data in sample.feed.values()]
                    raise AssertionError(f"{engine.__name__}, with inputs {shapes}: {complaint}")
                self.excuses.add("the engines disagree on the original")
