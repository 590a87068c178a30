"""Loads and runs a model in each of the five runtimes, in a process that may crash or hang."""

from __future__ import annotations

import importlib
import importlib.metadata
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, TypeVar

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]
Feed = dict[str, Array]
Run = Callable[[], list[Array]]
Result = TypeVar("Result")

SECONDS_TO_HANG = 30


def load_onnxruntime(path: Path, feed: Feed, outputs: list[str]) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return lambda: list(session.run(outputs, feed))


def load_openvino(path: Path, feed: Feed, outputs: list[str]) -> Run:
    # Its converter is imported with it if it is there, and reports to its makers.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    compiled = openvino.compile_model(path, "CPU", settings)
    return lambda: list(compiled(list(feed.values())).to_tuple())


def load_opencv(path: Path, feed: Feed, outputs: list[str]) -> Run:
    import cv2

    cv2.setNumThreads(1)
    network = cv2.dnn.readNetFromONNX(str(path))

    def run() -> list[Array]:
        for name, array in feed.items():
            network.setInput(array, name)
        return list(network.forward(outputs))

    return run


def load_tract(path: Path, feed: Feed, outputs: list[str]) -> Run:
    import tract

    model = tract.onnx().load(str(path))
    # It settles all shapes as it loads a model, so its users tell it the lengths that are dynamic.
    for index, array in enumerate(feed.values()):
        element = "bool" if array.dtype == bool else f"{array.dtype.kind}{8 * array.itemsize}"
        model.set_input_fact(index, ",".join([*map(str, array.shape), element]))
    for index in range(len(outputs)):
        model.set_output_fact(index, None)
    runnable = model.into_model().into_runnable()
    return lambda: [value.to_numpy() for value in runnable.run(list(feed.values()))]


def load_tract_with_symbols(path: Path, feed: Feed, outputs: list[str]) -> Run:
    """What a user tries first. Only if that is refused are the lengths given."""
    import tract

    try:
        runnable = tract.onnx().load(str(path)).into_model().into_runnable()
        runnable.run(list(feed.values()))
    except tract.TractError:
        return load_tract(path, feed, outputs)
    return lambda: [value.to_numpy() for value in runnable.run(list(feed.values()))]


def load_mnn(path: Path, feed: Feed, outputs: list[str]) -> Run:
    """MNN runs its own format, and its tensors are float32 or int32."""
    import _tools
    import MNN

    converted = path.with_suffix(".mnn")
    converted.unlink(missing_ok=True)
    os.chdir(path.parent)
    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", str(path), "--MNNModel", str(converted)])
    module = MNN.nn.load_module_from_file(str(converted), list(feed), outputs)
    arrays = [array.astype(np.float32 if array.dtype.kind == "f" else np.int32) for array in feed.values()]
    layout = MNN.expr.NCHW

    def run() -> list[Array]:
        inputs = [
            MNN.expr.const(
                array, list(array.shape), layout, MNN.expr.float if array.dtype.kind == "f" else MNN.expr.int
            )
            for array in arrays
        ]
        return [np.array(MNN.expr.convert(value, layout).read()) for value in module.forward(inputs)]

    return run


# The loader, the Python package and its modules, and the name that its makers use.
RUNTIMES = {
    "onnxruntime": (load_onnxruntime, "onnxruntime", ["onnxruntime"], "ONNX Runtime"),
    "openvino": (load_openvino, "openvino", ["openvino"], "OpenVINO"),
    "opencv": (load_opencv, "opencv-python-headless", ["cv2"], "OpenCV"),
    "tract": (load_tract_with_symbols, "tract", ["tract"], "tract"),
    "mnn": (load_mnn, "MNN", ["MNN", "_tools"], "MNN"),
}


def silence() -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)


def run_here(runtime: str, path: Path, feed: Feed, repeats: int) -> tuple[list[Array], float] | str:
    """The outputs and the least time of a run, or else the runtime's complaint."""
    signal.alarm(SECONDS_TO_HANG)
    try:
        outputs = [output.name for output in onnx.load(path, load_external_data=False).graph.output]
        run = RUNTIMES[runtime][0](path, feed, outputs)
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            results = run()
            times.append(time.perf_counter() - start)
        return [np.array(result) for result in results], min(times)
    except BaseException as error:  # A panic in tract is no Exception.
        return "refuses it: " + " ".join(str(error).split("Stack backtrace")[0].split())[-300:]
    finally:
        signal.alarm(0)


def agree(expected: Array, actual: Array) -> bool:
    """Loose enough for float16 and for the approximations that runtimes make. Some give a scalar as a vector."""
    if np.atleast_1d(expected).shape != np.atleast_1d(actual).shape:
        return False
    wanted, given = expected.astype(np.float64), actual.astype(np.float64)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return bool(np.allclose(given, wanted, rtol=5e-3, atol=1e-5 + 3e-3 * largest, equal_nan=True))


class Isolated:
    """Calls functions in another process, which is started again after a crash."""

    def __init__(self) -> None:
        self.worker: ProcessPoolExecutor | None = None

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result | None:
        if not self.worker:
            self.worker = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence)
        try:
            return self.worker.submit(function, *arguments).result()
        except BrokenProcessPool:
            self.worker = None
            return None


class Runtime:
    def __init__(self, name: str) -> None:
        _, package, modules, self.title = RUNTIMES[name]
        self.name = name
        self.version = importlib.metadata.version(package)
        for module in modules:
            importlib.import_module(module)
        self.process = Isolated()

    def run(self, path: Path, feed: Feed, repeats: int = 1) -> tuple[list[Array], float] | str:
        return self.process.call(run_here, self.name, path.resolve(), feed, repeats) or "crashes or hangs"

    def failure(self, path: Path, feed: Feed, expected: list[Array]) -> str:
        """Empty if the runtime gives what is expected."""
        outcome = self.run(path, feed)
        if isinstance(outcome, str):
            return outcome
        results, _ = outcome
        return "" if len(results) == len(expected) and all(map(agree, expected, results)) else "gives wrong values"
