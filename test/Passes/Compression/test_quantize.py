"""int8 in each form and setting: close to the original, on integer kernels, and clear about bad samples."""

import collections
from pathlib import Path

import agree
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from models import model_of, onnx_opt, optimized
from onnx import numpy_helper
from seeded import rng

SHAPES = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 8, 1, 1), "w3": (6, 8), "b3": (6,), "w4": (6, 5)}
PRESET = ["--pipeline=int8", "--set=quantize.samples=my samples"]


@pytest.fixture
def model():
    """It is saved as in.onnx."""
    weights = [numpy_helper.from_array(rng.normal(0, 0.3, s).astype(np.float32), name) for name, s in SHAPES.items()]
    graph = """g (float[N,3,8,8] x) => (float[N,5] y) {
      c1 = Conv(x, w1, b1) r = Relu(c1) p = MaxPool<kernel_shape = [2, 2]>(r) c2 = Conv(p, w2) s = Add(p, c2)
      m = GlobalAveragePool(s) f = Flatten(m) h = Gemm<transB = 1>(f, w3, b3) t = Tanh(h) y = MatMul(t, w4) }"""
    model = model_of(graph, weights)
    onnx.save(model, "in.onnx")
    return model


@pytest.fixture
def samples(model):
    samples = rng.standard_normal((32, 2, 3, 8, 8), np.float32)
    Path("my samples").mkdir()
    for index, sample in enumerate(samples):
        np.savez(f"my samples/{index}.npz", x=sample.astype(np.float64) if index == 0 else sample)
    return samples


@pytest.fixture
def quantized(model, samples):
    """Quantizes the model with some settings, and holds the result against the original."""
    feed = {"x": samples.reshape(-1, 3, 8, 8)}
    (wanted,) = agree.session(model).run(None, feed)

    def quantized(*settings):
        result = optimized(model, "q", *PRESET, *(f"--set=quantize.{setting}" for setting in settings))
        agree.check(result)
        (got,) = agree.session(result).run(None, feed)
        snr = 10 * np.log10((wanted**2).sum() / ((wanted - got) ** 2).sum())
        assert 25 < snr < 70, (settings, snr)
        return result

    return quantized


def operators(result):
    return collections.Counter(node.op_type for node in result.graph.node)


def constants(result, dtype):
    return [array for array in map(numpy_helper.to_array, result.graph.initializer) if array.dtype == dtype]


def test_default_runs_on_integer_kernels(quantized):
    default = quantized()
    assert operators(default)["Relu"] == 0 and any(bias.shape == (8,) for bias in constants(default, np.int32))
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    ort.InferenceSession(default.SerializeToString(), options)
    fused = operators(onnx.load("fused.onnx"))
    assert fused["QLinearConv"] == 2 and fused["QLinearAdd"] == fused["QGemm"] == 1 and not fused["MatMul"], fused


def test_range_is_reduced_by_default(quantized):
    assert max(w.max() for w in constants(quantized(), np.int8)) == 64
    assert max(w.max() for w in constants(quantized("reduce-range=false"), np.int8)) == 127


def test_weight_may_have_one_scale(quantized):
    assert all(scale.ndim == 0 for scale in constants(quantized("per-channel=false"), np.float32))


def test_symmetric_activations_have_no_zero_points(quantized):
    symmetric = quantized("symmetric=true", "activations=int8")
    assert operators(symmetric)["Relu"] == 1 and not constants(symmetric, np.uint8)
    assert not any(zero.any() for zero in constants(symmetric, np.int8) if zero.ndim == 0)


def test_form_with_integer_operators(quantized):
    in_operators = operators(quantized("form=qoperator"))
    assert in_operators["QLinearConv"] == 2 and in_operators["QLinearMatMul"] == in_operators["MatMulInteger"] == 1


def test_form_with_only_weights_quantized(quantized):
    assert operators(quantized("form=weights-only"))["QuantizeLinear"] == 0


@pytest.mark.parametrize(("setting", "weight"), [("exclude-nodes=c1", "w1"), ("exclude-ops=MatMul", "w4")])
def test_excluded_layer_keeps_its_weight(quantized, setting, weight):
    assert any(w.shape == SHAPES[weight] for w in constants(quantized(setting), np.float32))


def test_exclusion_that_changes_nothing_is_pointed_out(samples):
    said = onnx_opt("in.onnx", *PRESET, "--set=quantize.form=weights-only", "--set=quantize.exclude-ops=Relu")
    assert "changes nothing" in said


def test_one_outlier_widens_a_min_max_range_but_not_that_of_a_percentile(samples):
    outlier = samples[0].copy()
    outlier[0, 0, 0, 0] = 100
    np.savez("my samples/outlier.npz", x=outlier)
    assert "below --min-snr=30" in onnx_opt("in.onnx", *PRESET, "--check", "--min-snr=30", status=2)
    robust = ["--set=quantize.calibration=percentile", "--set=quantize.percentile=99.9"]
    said = onnx_opt("in.onnx", *PRESET, *robust, "--check", "--min-snr=25")
    assert "close results" in said and "layers that lose the most" in said, said


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: {"X": x}, "bad.npz: error: quantize: there is no array for the input 'x'"),
        (lambda x: {"x": x[0, 0]}, "bad.npz: error: quantize: 'x' is float[8,8], but the model takes float[N,3,8,8]"),
        (lambda x: {"x": x * np.nan}, "bad.npz: error: quantize: 'x' holds a number that is not finite"),
    ],
)
def test_bad_sample_is_named(samples, spoil, message):
    np.savez("my samples/bad.npz", **spoil(samples[0]))
    assert message in (said := onnx_opt("in.onnx", *PRESET, status=1)), said


def test_samples_are_needed(model):
    assert "no samples in 'my samples'" in onnx_opt("in.onnx", *PRESET, status=1)
    assert "static quantization needs samples" in onnx_opt("in.onnx", "--pipeline=int8", status=1)


def quantized_result_for_1(graph):
    feed = {"x": np.ones((1, 1), np.float32)}
    Path("ones").mkdir()
    np.savez("ones/0.npz", **feed)
    (y,) = agree.session(optimized(model_of(graph), "gemm", "-p", "quantize: ones")).run(None, feed)
    return y


def test_bias_beside_tiny_weights_still_fits_int32():
    tiny = "g (float[1,1] x) => (y) <float[1,1] w = {1e-12}, float[1] b = {500}> { y = Gemm(x, w, b) }"
    np.testing.assert_allclose(quantized_result_for_1(tiny), 500, rtol=1e-4)


def test_factor_of_a_gemm_goes_into_its_scales():
    scaled = "g (float[1,1] x) => (y) <float[1,1] w = {2}> { y = Gemm<alpha = 2.0>(x, w) }"
    np.testing.assert_allclose(quantized_result_for_1(scaled), 4, rtol=1e-4)
