"""peer_quantizers.py TOOL WORKLOAD RESULT: compresses a workload's model with one of the peers."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx


def samples_of(workload: Path) -> list[dict[str, Any]]:
    return [dict(np.load(path)) for path in sorted((workload / "calibration").iterdir())]


class Samples:
    """As ONNX Runtime's calibration reads them."""

    def __init__(self, workload: Path) -> None:
        self.unread = samples_of(workload)

    def get_next(self) -> dict[str, Any] | None:
        return self.unread.pop(0) if self.unread else None


def with_onnxruntime(tool: str, workload: Path, result: Path) -> None:
    from onnxruntime import quantization
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        quantization.quant_pre_process(workload / "model.onnx", file.name, skip_symbolic_shape=True)
        if tool == "ort-dynamic":
            quantization.quantize_dynamic(file.name, result, ["MatMul", "Gather"], per_channel=True)
        elif tool == "ort-static":
            # With the whole range, its weights saturate on a processor without VNNI.
            unsigned = quantization.QuantType.QUInt8
            quantization.quantize_static(
                file.name, result, Samples(workload), per_channel=True, reduce_range=True, activation_type=unsigned
            )
        elif tool == "ort-qnn":
            from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config

            types = {"activation_type": quantization.QuantType.QUInt16, "weight_type": quantization.QuantType.QInt8}
            config = get_qnn_qdq_config(file.name, Samples(workload), per_channel=True, **types)
            quantization.quantize(file.name, result, config)
        else:
            # It has no 8-bit form of a table.
            bits, operators = (4, ("MatMul", "Gather")) if tool == "ort-4bit" else (8, ("MatMul",))
            blocks = MatMulNBitsQuantizer(
                onnx.load(file.name), bits, 32, accuracy_level=4, op_types_to_quantize=operators
            )
            blocks.process()
            onnx.save(blocks.model.model, result)


def with_nncf(_: str, workload: Path, result: Path) -> None:
    import nncf

    # As for ONNX Runtime's, the weights must not saturate.
    narrower = nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE)
    model, samples = onnx.load(workload / "model.onnx"), nncf.Dataset(samples_of(workload))
    onnx.save(nncf.quantize(model, samples, preset=nncf.QuantizationPreset.MIXED, advanced_parameters=narrower), result)


def with_onnxsim(tool: str, workload: Path, result: Path) -> None:
    import onnx_ir
    import onnx_ir.passes.common
    import onnxsim

    # Its quantizers need opset 21 and stated types, and do not remove the weights that they replace.
    model, _ = onnxsim.simplify(onnx.load(workload / "model.onnx"), target_opset_version=21)
    if tool == "onnxsim-smooth":
        smoothed = onnxsim.apply_smoothquant(model, samples_of(workload))
        model = onnxsim.quantize_dynamic(onnx.shape_inference.infer_shapes(smoothed))
    else:
        config = onnxsim.QuantizationConfig("weight_only", "int4", gptq=True, calibration_data=samples_of(workload))
        model = onnxsim.quantize(model, config)
    onnx_ir.save(onnx_ir.passes.common.RemoveUnusedNodesPass()(onnx_ir.from_proto(model)).model, result)


if __name__ == "__main__":
    quantize = {"ort": with_onnxruntime, "nncf": with_nncf, "onnxsim": with_onnxsim}[sys.argv[1].partition("-")[0]]
    quantize(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
