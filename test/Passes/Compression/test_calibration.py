"""What samples gain, and that it holds on any processor and any number of threads."""

from pathlib import Path

import numpy as np
import pytest
from compressed import build, compress, samples
from models import onnx_opt
from PIL import Image
from seeded import normal, rng

RUNTIME = "--target=onnxruntime"
LAYER = "g (float[N,256] x) => (float[N,128] y) { y = MatMul(x, w) }"
LOUDNESS = np.where(np.arange(256) % 64 == 0, 60, 1).astype(np.float32)


@pytest.fixture
def layer():
    return build(LAYER, w=normal(256, 128))


@pytest.fixture
def positive():
    return build(LAYER, w=1 + normal(256, 128, scale=0.2))


def gain(model, preset, make):
    feed = make()
    return compress(model, preset, RUNTIME, samples(make)).snr(feed) - compress(model, preset, RUNTIME).snr(feed)


def test_with_correlated_inputs_later_weights_make_up_for_the_rounding_of_earlier_ones(layer):
    mixing = normal(24, 256)
    assert gain(layer, "--pipeline=w4", lambda: {"x": normal(128, 24) @ mixing + normal(128, 256, scale=0.3)}) > 6


def test_independent_inputs_change_little(layer):
    assert abs(gain(layer, "--pipeline=w4", lambda: {"x": normal(128, 256)})) < 1.5


def test_loud_channels_are_smoothed_into_the_weights():
    quiet = build(LAYER, w=normal(256, 128) / LOUDNESS[:, None])
    assert gain(quiet, "--pipeline=dynamic-int8", lambda: {"x": normal(128, 256) * LOUDNESS}) > 12


@pytest.mark.parametrize(("outputs", "multiplications"), [("", 0), (", float[N,256] n", 1)])
def test_factors_go_into_a_normalization_unless_something_else_reads_its_result(outputs, multiplications):
    normalized = build(
        f"g (float[N,256] x) => (float[N,128] y{outputs}) {{ n = LayerNormalization(x, gain, bias) y = MatMul(n, w) }}",
        gain=LOUDNESS,
        bias=normal(256),
        w=normal(256, 128),
    )
    run = compress(normalized, "--pipeline=w4", RUNTIME, samples(lambda: {"x": normal(128, 256)}))
    assert run.ops["Mul"] == multiplications and run.snr({"x": normal(64, 256)}) > 24, run.ops


def test_loud_row_does_not_drown_a_quiet_one():
    """Each row has a scale of its own."""
    rows = normal(2, 256) * np.array([[1e6], [1]], np.float32)
    last_row = build(
        "g (float[2,256] x) => (float[128] y) <int64 one = {1}> { m = MatMul(x, w) t = Tanh(m) y = Gather(t, one) }",
        w=normal(256, 128, scale=0.02),
    )
    assert compress(last_row, "--pipeline=dynamic-int8", RUNTIME).snr({"x": rows}) > 35


@pytest.mark.parametrize(("flags", "has_samples"), [([], False), ([RUNTIME], False), ([RUNTIME], True)], ids=str)
@pytest.mark.parametrize("model", ["positive", "layer"])
def test_pairs_of_codes_do_not_overflow(request, model, flags, has_samples):
    """Without VNNI, two products of 255 and a code are added in 16 bits."""
    model = request.getfixturevalue(model)
    given = [samples(lambda: {"x": 1 + normal(64, 256, scale=0.2)})] if has_samples else []
    run = compress(model, "--pipeline=dynamic-int8", *flags, *given)
    (codes,) = [array.astype(int) for array in run.constants(np.int8) if array.ndim == 2]
    assert np.abs(codes[0::2] + codes[1::2]).max() <= 128
    assert run.snr({"x": np.ones((5, 256), np.float32)}) > 30


def test_codes_take_the_whole_range_on_request(positive):
    run = compress(positive, "--pipeline=dynamic-int8", RUNTIME, "--set=compress.reduce-range=false")
    (codes,) = run.constants(np.int8)
    assert (codes[0::2].astype(int) + codes[1::2]).max() > 200


@pytest.mark.parametrize("preset", ["w8", "dynamic-int8", "int8"])
def test_layer_that_the_samples_never_reach_gets_a_warning_and_still_works(preset):
    branches = build(
        """g (float[N,64] x, bool c) => (float[N,64] y) { y = If(c) <
        then_branch = t () => (float[N,64] a) { a = MatMul(x, w) },
        else_branch = e () => (float[N,64] b) { [rare] b = MatMul(x, v) }> }""",
        w=normal(64, 64),
        v=normal(64, 64),
    )
    given = samples(lambda: {"x": normal(32, 64), "c": np.array(True)})
    run = compress(branches, f"--pipeline={preset}", given)
    assert "warning" in run.said and "never exercise MatMul 'rare'" in run.said, run.said
    assert run.snr({"x": normal(8, 64), "c": np.array(False)}) > 30


def test_static_scale_that_would_ruin_a_layer_is_not_used():
    """The samples' outputs hardly show it."""
    layer = build(
        """g (float[N,256] x, float[N,128] z) => (float[N,128] y) { m = MatMul(x, w) y = Add(m, z) }""",
        w=normal(256, 128),
    )
    loud_row = np.where(np.arange(64) == 0, 3000, 1).astype(np.float32)[:, None]
    given = samples(lambda: {"x": normal(64, 256) * loud_row, "z": normal(64, 128, scale=1e6)})
    run = compress(layer, "--pipeline=int8", given, "--remarks")
    assert "no one scale fits all its rows" in run.said and "1 activation in float32" in run.said, run.said
    assert run.snr({"x": normal(8, 256), "z": normal(8, 128)}) > 35


@pytest.mark.parametrize(
    ("between", "outputs", "is_evened"),
    [("Relu", "", True), ("Elu", "", True), ("Relu", ", float[N,32,6,6] r", False)],
)
def test_channels_between_convolutions_are_evened_out_unless_an_output_gives_them(between, outputs, is_evened):
    uneven = np.geomspace(1, 300, 32, dtype=np.float32)
    w, v = normal(32, 8, 3, 3) * uneven[:, None, None, None], normal(16, 32, 3, 3) / uneven[:, None, None]
    given = samples(lambda: {"x": normal(4, 8, 8, 8)})
    graph = f"g (float[N,8,8,8] x) => (float[N,16,4,4] y{outputs}) {{ c = Conv(x, w) r = {between}(c) y = Conv(r, v) }}"
    run = compress(build(graph, w=w, v=v), "--pipeline=int8", given, "--no-check")
    assert ("equalize-channels" in run.report["patterns"]) == is_evened
    assert not is_evened or run.snr({"x": normal(4, 8, 8, 8)}) > 27


def test_pictures_get_the_users_mean_and_deviation():
    Path("photos").mkdir()
    pictures = rng.integers(0, 256, (8, 8, 8, 3), np.uint8)
    for index, picture in enumerate(pictures):
        Image.fromarray(picture).save(f"photos/{index}.png")
    feed = {"x": ((pictures.transpose(0, 3, 1, 2) / 255 - 0.5) / 0.2).astype(np.float32)}
    stem = build("g (float[N,3,8,8] x) => (float[N,64,6,6] y) { y = Conv(x, w) }", w=normal(64, 3, 3, 3))
    flags = ["--pipeline=int8", "--samples=photos"]
    assert compress(stem, *flags, "--image-std=1").snr(feed) < 10
    assert "--image-mean" in onnx_opt("in.onnx", *flags, status=1)
    for levels in ("--image-mean=123.7,116.3,103.5", "--image-std=255"):
        assert "divide both by 255" in onnx_opt("in.onnx", *flags, levels, status=1)
    assert compress(stem, *flags, "--image-mean=0.5", "--image-std=0.2,0.2,0.2").snr(feed) > 30


@pytest.mark.parametrize("preset", ["w4", "dynamic-int8", "int8"])
def test_result_is_the_same_on_any_number_of_threads(preset):
    wide = build("g (float[N,640] x) => (float[N,300] y) { y = MatMul(x, w) }", w=normal(640, 300))
    given = samples(lambda: {"x": normal(128, 640)})
    runs = [compress(wide, f"--pipeline={preset}", given, f"--threads={count}") for count in (1, 3)]
    assert len({run.result.SerializeToString() for run in runs}) == 1


@pytest.mark.parametrize(("channels", "kernel"), [(16, (3, 3)), (6, (3, 3)), (3, (3, 3)), (7, (1, 1)), (8, (5,))])
def test_convolution_does_not_saturate_on_its_largest_inputs(channels, kernel):
    """Every other channel has large weights, so that only the right pairs fit."""
    shape, spread = (1, channels, *(6 for _ in kernel)), (channels, *(1 for _ in kernel))
    w = np.where(np.arange(channels) % 2, 0.01, 1).astype(np.float32).reshape(spread)
    model = build(
        f"g (float{list(shape)} x) => (float[{','.join('?' * len(shape))}] y) {{ y = Conv(x, w) }}",
        w=w * (1 + normal(16, channels, *kernel, scale=0.02)),
    )
    given = samples(lambda: {"x": rng.uniform(0.9, 1, shape).astype(np.float32)})
    run = compress(model, "--pipeline=int8", RUNTIME, given)
    assert run.snr({"x": np.full(shape, 0.95, np.float32)}) > 35
    assert (max(codes.max() for codes in run.constants(np.int8)) > 64) == (channels != 3)
