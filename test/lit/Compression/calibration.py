# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""What samples gain, and that it holds on any processor and any number of threads."""

from pathlib import Path

import numpy as np
from compressed import build, compress, normal, rng, samples
from PIL import Image

RUNTIME = "--target=onnxruntime"
layer = build("g (float[N,256] x) => (float[N,128] y) { y = MatMul(x, w) }", w=normal(256, 128))


def gain(preset, make, model=layer):
    feed = make()
    return compress(model, preset, RUNTIME, samples(make)).snr(feed) - compress(model, preset, RUNTIME).snr(feed)


# Where the inputs are correlated, later weights make up for the rounding of earlier ones.
mixing = normal(24, 256)
assert gain("--pipeline=w4", lambda: {"x": normal(128, 24) @ mixing + normal(128, 256, scale=0.3)}) > 6
assert abs(gain("--pipeline=w4", lambda: {"x": normal(128, 256)})) < 1.5

# A few loud channels are smoothed into the weights.
loudness = np.where(np.arange(256) % 64 == 0, 60, 1).astype(np.float32)
quiet = build("g (float[N,256] x) => (float[N,128] y) { y = MatMul(x, w) }", w=normal(256, 128) / loudness[:, None])
assert gain("--pipeline=dynamic-int8", lambda: {"x": normal(128, 256) * loudness}, quiet) > 12

# The factors go into a normalization, unless something else reads its result.
for outputs, multiplications in [("", 0), (", float[N,256] n", 1)]:
    normalized = build(
        f"g (float[N,256] x) => (float[N,128] y{outputs}) {{ n = LayerNormalization(x, gain, bias) y = MatMul(n, w) }}",
        gain=loudness,
        bias=normal(256),
        w=normal(256, 128),
    )
    run = compress(normalized, "--pipeline=w4", RUNTIME, samples(lambda: {"x": normal(128, 256)}))
    assert run.ops["Mul"] == multiplications and run.snr({"x": normal(64, 256)}) > 24, run.ops

# Each row has a scale of its own, so a loud row does not drown a quiet one.
rows = normal(2, 256) * np.array([[1e6], [1]], np.float32)
last_row = build(
    "g (float[2,256] x) => (float[128] y) <int64 one = {1}> { m = MatMul(x, w) t = Tanh(m) y = Gather(t, one) }",
    w=normal(256, 128, scale=0.02),
)
assert compress(last_row, "--pipeline=dynamic-int8", RUNTIME).snr({"x": rows}) > 35

# Without VNNI, two products of 255 and a code are added in 16 bits.
positive = build("g (float[N,256] x) => (float[N,128] y) { y = MatMul(x, w) }", w=1 + normal(256, 128, scale=0.2))
given = samples(lambda: {"x": 1 + normal(64, 256, scale=0.2)})
for model in [positive, layer]:
    for flags in [[], [RUNTIME], [RUNTIME, given]]:
        run = compress(model, "--pipeline=dynamic-int8", *flags)
        (codes,) = [array.astype(int) for array in run.constants(np.int8) if array.ndim == 2]
        assert np.abs(codes[0::2] + codes[1::2]).max() <= 128
        assert run.snr({"x": np.ones((5, 256), np.float32)}) > 30
(codes,) = compress(positive, "--pipeline=dynamic-int8", RUNTIME, "--set=compress.reduce-range=false").constants(
    np.int8
)
assert (codes[0::2].astype(int) + codes[1::2]).max() > 200

# A layer that the samples never reach gets a warning, and still works.
branches = build(
    """g (float[N,64] x, bool c) => (float[N,64] y) { y = If(c) <
    then_branch = t () => (float[N,64] a) { a = MatMul(x, w) },
    else_branch = e () => (float[N,64] b) { [rare] b = MatMul(x, v) }> }""",
    w=normal(64, 64),
    v=normal(64, 64),
)
given = samples(lambda: {"x": normal(32, 64), "c": np.array(True)})
for preset in ["w8", "dynamic-int8", "int8"]:
    run = compress(branches, f"--pipeline={preset}", given)
    assert "warning" in run.said and "never exercise MatMul 'rare'" in run.said, run.said
    assert run.snr({"x": normal(8, 64), "c": np.array(False)}) > 30

# A static scale that would ruin a layer is not used.
given = samples(lambda: {"x": normal(64, 256) * np.where(np.arange(64) == 0, 3000, 1).astype(np.float32)[:, None]})
run = compress(layer, "--pipeline=int8", given, "--remarks")
assert "no one scale fits all its rows" in run.said and run.snr({"x": normal(8, 256)}) > 35, run.said

# The channels between two convolutions are evened out, if only nodes that let a factor through lie between them.
uneven = np.geomspace(1, 300, 32, dtype=np.float32)
filters = {"w": normal(32, 8, 3, 3) * uneven[:, None, None, None], "v": normal(16, 32, 3, 3) / uneven[:, None, None]}
given = samples(lambda: {"x": normal(4, 8, 8, 8)})
for between, outputs, is_evened in [("Relu", "", True), ("Elu", "", False), ("Relu", ", float[N,32,6,6] r", False)]:
    graph = f"g (float[N,8,8,8] x) => (float[N,16,4,4] y{outputs}) {{ c = Conv(x, w) r = {between}(c) y = Conv(r, v) }}"
    run = compress(build(graph, **filters), "--pipeline=int8", given)
    assert ("equalize-channels" in run.report["patterns"]) == is_evened
    assert not is_evened or run.snr({"x": normal(4, 8, 8, 8)}) > 27

# Pictures get the user's mean and deviation.
Path("photos").mkdir()
pictures = rng.integers(0, 256, (8, 8, 8, 3), np.uint8)
for index, picture in enumerate(pictures):
    Image.fromarray(picture).save(f"photos/{index}.png")
feed = {"x": ((pictures.transpose(0, 3, 1, 2) / 255 - 0.5) / 0.2).astype(np.float32)}
stem = build("g (float[N,3,8,8] x) => (float[N,64,6,6] y) { y = Conv(x, w) }", w=normal(64, 3, 3, 3))
flags = ["--pipeline=int8", "--samples=photos"]
assert (
    compress(stem, *flags).snr(feed)
    < 10
    < 30
    < compress(stem, *flags, "--image-mean=0.5", "--image-std=0.2,0.2,0.2").snr(feed)
)

wide = build("g (float[N,640] x) => (float[N,300] y) { y = MatMul(x, w) }", w=normal(640, 300))
given = samples(lambda: {"x": normal(128, 640)})
for preset in ["w4", "dynamic-int8", "int8"]:
    assert (
        len(
            {
                compress(wide, f"--pipeline={preset}", given, f"--threads={count}").result.SerializeToString()
                for count in (1, 3)
            }
        )
        == 1
    )
