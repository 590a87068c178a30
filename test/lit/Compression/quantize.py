# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""int8 in each form and setting: close to the original, on integer kernels, and clear about bad samples."""

import collections
import shutil
from pathlib import Path

import agree
import numpy as np
import onnx
import onnxruntime as ort
from models import model_of, onnx_opt, optimized
from onnx import numpy_helper

rng = np.random.default_rng(0)
shapes = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 8, 1, 1), "w3": (6, 8), "b3": (6,), "w4": (6, 5)}
weights = [numpy_helper.from_array(rng.normal(0, 0.3, s).astype(np.float32), name) for name, s in shapes.items()]
graph = """g (float[N,3,8,8] x) => (float[N,5] y) {
  c1 = Conv(x, w1, b1) r = Relu(c1) p = MaxPool<kernel_shape = [2, 2]>(r) c2 = Conv(p, w2) s = Add(p, c2)
  m = GlobalAveragePool(s) f = Flatten(m) h = Gemm<transB = 1>(f, w3, b3) t = Tanh(h) y = MatMul(t, w4) }"""
model = model_of(graph, weights)
samples = rng.standard_normal((32, 2, 3, 8, 8), np.float32)
Path("my samples").mkdir()
for index, sample in enumerate(samples):
    np.savez(f"my samples/{index}.npz", x=sample.astype(np.float64) if index == 0 else sample)
feed = {"x": samples.reshape(-1, 3, 8, 8)}
(wanted,) = agree.session(model).run(None, feed)
PRESET = ["--pipeline=int8", "--set=quantize.samples=my samples"]


def quantized(*settings):
    result = optimized(model, "q", *PRESET, *(f"--set=quantize.{setting}" for setting in settings))
    agree.check(result)
    (got,) = agree.session(result).run(None, feed)
    snr = 10 * np.log10((wanted**2).sum() / ((wanted - got) ** 2).sum())
    assert 25 < snr < 70, (settings, snr)
    return result


def operators(result):
    return collections.Counter(node.op_type for node in result.graph.node)


def constants(result, dtype):
    return [array for array in map(numpy_helper.to_array, result.graph.initializer) if array.dtype == dtype]


default = quantized()
assert operators(default)["Relu"] == 0 and any(bias.shape == (8,) for bias in constants(default, np.int32))
options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
options.optimized_model_filepath = "fused.onnx"
ort.InferenceSession(default.SerializeToString(), options)
fused = operators(onnx.load("fused.onnx"))
assert fused["QLinearConv"] == 2 and fused["QLinearAdd"] == fused["QGemm"] == 1 and not fused["MatMul"], fused

assert max(w.max() for w in constants(default, np.int8)) == 64
assert max(w.max() for w in constants(quantized("reduce-range=false"), np.int8)) == 127
assert all(scale.ndim == 0 for scale in constants(quantized("per-channel=false"), np.float32))
symmetric = quantized("symmetric=true", "activations=int8")
assert operators(symmetric)["Relu"] == 1 and not constants(symmetric, np.uint8)
assert not any(zero.any() for zero in constants(symmetric, np.int8) if zero.ndim == 0)
in_operators = operators(quantized("form=qoperator"))
assert in_operators["QLinearConv"] == 2 and in_operators["QLinearMatMul"] == in_operators["MatMulInteger"] == 1
assert operators(quantized("form=weights-only"))["QuantizeLinear"] == 0
assert any(w.shape == shapes["w1"] for w in constants(quantized("exclude-nodes=c1"), np.float32))
assert any(w.shape == shapes["w4"] for w in constants(quantized("exclude-ops=MatMul"), np.float32))

assert "changes nothing" in onnx_opt(
    "q.in.onnx", *PRESET, "--set=quantize.form=weights-only", "--set=quantize.exclude-ops=Relu"
)

# One outlier widens a min-max range, but not a percentile's.
outlier = samples[0].copy()
outlier[0, 0, 0, 0] = 100
np.savez("my samples/outlier.npz", x=outlier)
assert "below --min-snr=30" in onnx_opt("q.in.onnx", *PRESET, "--check", "--min-snr=30", status=2)
robust = ["--set=quantize.calibration=percentile", "--set=quantize.percentile=99.9"]
said = onnx_opt("q.in.onnx", *PRESET, *robust, "--check", "--min-snr=25")
assert "close results" in said and "layers that lose the most" in said, said

for arrays, message in [
    ({"X": samples[0]}, "bad.npz: error: quantize: there is no array for the input 'x'"),
    ({"x": samples[0, 0, 0]}, "bad.npz: error: quantize: 'x' is float[8,8], but the model takes float[N,3,8,8]"),
    ({"x": samples[0] * np.nan}, "bad.npz: error: quantize: 'x' holds a number that is not finite"),
]:
    np.savez("my samples/bad.npz", **arrays)
    assert message in (said := onnx_opt("q.in.onnx", *PRESET, status=1)), said
shutil.rmtree("my samples")
assert "no samples in 'my samples'" in onnx_opt("q.in.onnx", *PRESET, status=1)
assert "static quantization needs samples" in onnx_opt("q.in.onnx", "--pipeline=int8", status=1)

# A bias beside tiny weights still fits int32, and a Gemm's factor goes into its scales.
Path("ones").mkdir()
np.savez("ones/0.npz", x=np.ones((1, 1), np.float32))
tiny = model_of("g (float[1,1] x) => (y) <float[1,1] w = {1e-12}, float[1] b = {500}> { y = Gemm(x, w, b) }")
(y,) = agree.session(optimized(tiny, "tiny", "-p", "quantize: ones")).run(None, {"x": np.ones((1, 1), np.float32)})
np.testing.assert_allclose(y, 500, rtol=1e-4)
scaled = model_of("g (float[1,1] x) => (y) <float[1,1] w = {2}> { y = Gemm<alpha = 2.0>(x, w) }")
(y,) = agree.session(optimized(scaled, "scaled", "-p", "quantize: ones")).run(None, {"x": np.ones((1, 1), np.float32)})
np.testing.assert_allclose(y, 4, rtol=1e-4)
