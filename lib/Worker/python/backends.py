"""Loads and runs a model in each runtime, as that runtime's users would."""

from __future__ import annotations

import importlib
import importlib.metadata
import os
import sys
from pathlib import Path
from typing import Any

from converters import LiteRt, Mnn, Ncnn, Rknn
from genai import Genai
from session import Feed, Layer, Request, Session, shapes_of
from wire import Mode


class OnnxRuntime(Session):
    title = "ONNX Runtime"
    CPU = "CPUExecutionProvider"

    @classmethod
    def start(cls) -> str:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        return str(onnxruntime.__version__)

    @staticmethod
    def providers() -> list[str]:
        import onnxruntime

        return list(onnxruntime.get_available_providers())

    def __init__(self, request: Request) -> None:
        import onnxruntime

        super().__init__(request)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = request.threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.enable_profiling = request.mode == Mode.PROFILED
        options.profile_file_prefix = request.path
        for library in request.kernels:
            options.register_custom_ops_library(library)
        self.session = self.open(options)
        self.session.disable_fallback()

    def open(self, options: Any) -> Any:
        import onnxruntime

        provider = self.request.provider or self.CPU
        session = onnxruntime.InferenceSession(self.request.path, options, providers=[provider])
        if provider not in session.get_providers():
            raise RuntimeError(f"{provider} does not take the model, and the runtime fell back to the CPU")
        return session

    def run(self, feed: Feed) -> list[Any]:
        return list(self.session.run(self.request.outputs, feed))

    def trace(self, feed: Feed) -> str:
        for _ in range(5):
            self.run(feed)
        return Path(self.session.end_profiling()).read_text(errors="replace")

    def layers_on_cpu(self) -> list[tuple[str, str]] | None:
        # Older releases cannot tell.
        if self.session.get_providers() == [self.CPU] or not hasattr(
            self.session, "get_provider_graph_assignment_info"
        ):
            return None
        parts = [part for part in self.session.get_provider_graph_assignment_info() if part.ep_name == self.CPU]
        return [(node.name, node.op_type) for part in parts for node in part.get_nodes()]


class PluginProvider(OnnxRuntime):
    """A provider of ONNX Runtime that comes in a package of its own."""

    is_accelerator = True
    package: str
    device: Any

    @classmethod
    def start(cls) -> str:
        super().start()
        import onnxruntime

        plugin = importlib.import_module(cls.package)
        onnxruntime.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
        cls.device = next((each for each in onnxruntime.get_ep_devices() if each.ep_name == plugin.get_ep_name()), None)
        if not cls.device:
            raise RuntimeError(f"{cls.package} finds no device")
        return importlib.metadata.version(cls.package)

    @staticmethod
    def providers() -> list[str]:
        return []

    def settings(self) -> dict[str, str]:
        raise NotImplementedError

    def open(self, options: Any) -> Any:
        import onnxruntime

        options.add_provider_for_devices([self.device], self.settings())
        return onnxruntime.InferenceSession(self.request.path, options, enable_fallback=False)


class WebGpu(PluginProvider):
    title = "WebGPU"
    package = "onnxruntime_ep_webgpu"

    @classmethod
    def start(cls) -> str:
        # A GPU in software shows where the nodes run, and what they compute.
        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
        version = super().start()
        import onnxruntime.datasets

        # It lists a device even on a machine without one, and finds out only as it loads a model.
        options = onnxruntime.SessionOptions()
        options.add_provider_for_devices([cls.device], {})
        try:
            onnxruntime.InferenceSession(
                onnxruntime.datasets.get_example("sigmoid.onnx"), options, enable_fallback=False
            )
        except Exception as error:
            raise RuntimeError(f"{cls.package} finds no GPU; Mesa's lavapipe is one in software") from error
        return version

    def settings(self) -> dict[str, str]:
        return {"enableInt64": "1"}


class Qnn(PluginProvider):
    """Qualcomm's compiler for its NPU. Without a Snapdragon, it simulates that of the X Elite."""

    title = "QNN"
    package = "onnxruntime_qnn"

    def settings(self) -> dict[str, str]:
        simulated = {"htp_arch": "73", "soc_model": "60"} if os.uname().machine == "x86_64" else {}
        backend = importlib.import_module(self.package).get_qnn_htp_path()
        return {"backend_path": backend, "offload_graph_io_quantization": "0", **simulated}


class OpenVino(Session):
    title = "OpenVINO"

    @classmethod
    def start(cls) -> str:
        # Its converter is imported with it if it is there, and reports to its makers.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        import openvino

        return str(openvino.__version__).partition("-")[0]

    @staticmethod
    def providers() -> list[str]:
        import openvino

        return list(openvino.Core().available_devices)

    def __init__(self, request: Request) -> None:
        import openvino

        super().__init__(request)
        device = request.provider or "CPU"
        settings: dict[str, Any] = {"PERF_COUNT": request.mode == Mode.PROFILED}
        if device == "CPU":
            # Otherwise a verdict would depend on whether this processor has bfloat16.
            settings |= {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": request.threads}
        self.inference = openvino.Core().compile_model(request.path, device, settings).create_infer_request()

    def run(self, feed: Feed) -> list[Any]:
        return list(self.inference.infer(list(feed.values())).to_tuple())

    def layers(self, feed: Feed) -> list[Layer]:
        infos = self.inference.get_profiling_info()
        return [(info.node_name, info.node_type, info.real_time.total_seconds()) for info in infos]


class OpenCv(Session):
    title = "OpenCV"

    @classmethod
    def start(cls) -> str:
        import cv2

        return str(cv2.__version__)

    def __init__(self, request: Request) -> None:
        import cv2

        super().__init__(request)
        cv2.setNumThreads(request.threads or -1)
        self.network = cv2.dnn.readNetFromONNX(request.path)

    def run(self, feed: Feed) -> list[Any]:
        for name, array in feed.items():
            self.network.setInput(array, name)
        return list(self.network.forward(self.request.outputs))


class Tract(Session):
    """It settles all shapes as it loads a model. If it cannot with symbols, its users tell it the inputs' sizes."""

    title = "tract"

    @classmethod
    def start(cls) -> str:
        import tract

        return str(tract.version())

    def __init__(self, request: Request) -> None:
        import tract

        super().__init__(request)
        model = tract.onnx().load(request.path)
        self.sizes: list[tuple[int, ...]] | None = None
        try:
            self.runnable = model.into_model().into_runnable()
        except tract.TractError:
            self.sizes = [(-1,)]

    def load_for(self, feed: Feed) -> None:
        import tract

        model = tract.onnx().load(self.request.path)
        for index, array in enumerate(feed.values()):
            element = "bool" if array.dtype == bool else f"{array.dtype.kind}{8 * array.itemsize}"
            model.set_input_fact(index, ",".join([*map(str, array.shape), element]))
        for index in range(len(self.request.outputs)):
            model.set_output_fact(index, None)
        self.runnable = model.into_model().into_runnable()
        self.sizes = shapes_of(feed)

    def run(self, feed: Feed) -> list[Any]:
        import tract

        if self.sizes not in (None, shapes_of(feed)):
            self.load_for(feed)
        try:
            return [value.to_numpy() for value in self.runnable.run(list(feed.values()))]
        except tract.TractError:
            if self.sizes is not None:
                raise
        self.load_for(feed)
        return self.run(feed)


BACKENDS: dict[str, type[Session]] = {
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "opencv": OpenCv,
    "tract": Tract,
    "mnn": Mnn,
    "webgpu": WebGpu,
    "qnn": Qnn,
    "ncnn": Ncnn,
    "litert": LiteRt,
    "rknn": Rknn,
    "genai": Genai,
}
