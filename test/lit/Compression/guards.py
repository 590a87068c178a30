# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Weights that must stay as they are, with the reason in the summary; and requests that cannot be met."""

from pathlib import Path

import numpy as np
import onnx
from compressed import build, compress, normal, samples
from models import onnx_opt

LAYER = "g (float[N,64] x) => (float[N,64] y) { y = MatMul(x, w) }"
w = normal(64, 64)


def left(model, reason, *flags):
    run = compress(model, "-p", "compress: w4", *flags)
    assert reason in run.said and any(reason in fate for fate in run.fates.values()), run.said
    assert run.result.graph.initializer == model.graph.initializer


left(build(LAYER.replace("MatMul", "Add").replace("N", "64"), w=w), "Add may need the exact numbers")
left(build("g (float[64,64] x) => (float[64,64] y) { m = MatMul(x, w) y = Add(m, w) }", w=w), "Add may need the exact")
left(build(LAYER.replace("float[N,64] y", "float[N,64] y, float[64,64] w"), w=w), "an output gives the numbers")
left(build(LAYER.replace("float[N,64] x", "float[N,64] x, float[64,64] w"), w=w), "the caller may give other numbers")
left(build(LAYER, w=w), "kept", "--keep=op:MatMul")
left(build(LAYER, w=w), "excluded", "--set=compress.exclude-ops=MatMul")
for number in [np.inf, np.nan, 3e38]:
    left(build(LAYER, w=np.where(np.eye(64), np.float32(number), w)), "huge or not finite")
LOOKUP = "g (int64[N] x) => (float[N,?] y) { y = Gather(w, x) }"
left(build(LOOKUP, w=normal(1024, 4)), "Gather may need the exact")
left(build(LOOKUP, w=np.triu(np.full((64, 64), -1e9, np.float32), 1)), "huge or not finite")
left(build(LOOKUP.replace("y = Gather(w, x)", "a = Gather(w, x) y = Floor(a)"), w=w), "Gather may need the exact")
left(build(LOOKUP.replace("Gather", "Gather<axis=1>").replace("[N,?]", "[64,N]"), w=w), "picks its columns")
left(build("g (float[N,1100] x) => (float[N] y) { y = MatMul(x, w) }", w=normal(1100)), "it is a vector")
left(build("g (float[N,1] x) => (float[N,1100] y) { y = MatMul(x, w) }", w=normal(1, 1100)), "too small")
assert "no weight to compress" in compress(build(LAYER.replace("64", "8"), w=normal(8, 8)), "--pipeline=w8").said

# A head that only resembles the table has codes of its own.
near = build(
    "g (int64[N] x) => (float[N,64] y) { e = Gather(w, x) y = MatMul(e, v) }", w=w, v=w.T + np.eye(64, dtype=np.float32)
)
assert len(compress(near, "--pipeline=w8").fates) == 2

# Exclusions use the names and operators of the file, though shrink fuses both layers into Gemms.
layers = build(
    """g (float[N,64] x) => (float[N,64] y) { [first] a = MatMul(x, w) b = Add(a, c) r = Relu(b)
    [second] d = MatMul(r, v) y = Add(d, c) }""",
    w=w,
    v=normal(64, 64),
    c=normal(64),
)
run = compress(layers, "--pipeline=w4", "--target=onnxruntime", "--set=compress.exclude-nodes=fir*")
assert run.fates == {"first": "excluded", "second": "w4/32"}, run.fates
assert {node.name: node.op_type for node in run.nodes}["second"] == "MatMulNBits"
assert set(compress(layers, "--pipeline=w8", "--set=compress.exclude-ops=MatMul").fates.values()) == {"excluded"}

# The smallest layers of a large model keep more bits.
uneven = build(
    """g (float[N,2,4,4] x) => (float[N,8] y) { c = Conv(x, t) f = Flatten(c) a = MatMul(f, w) r = Relu(a)
    y = MatMul(r, v) }""",
    t=normal(256, 2, 3, 3),
    w=normal(1024, 512),
    v=normal(512, 8),
)
assert compress(uneven, "--pipeline=w4").fates == {
    "c": "too small to be worth the loss",
    "a": "w4/32",
    "y": "w8/channel",
}

# Weights that were trained behind a quantize pair keep their grid exactly.
trained = build(
    """g (float[N,64] x) => (float[N,64] y) <float s = {0.05}, int8 z = {0}> { q = QuantizeLinear(w, s, z)
    d = DequantizeLinear(q, s, z) y = MatMul(x, d) }""",
    w=w,
)
run = compress(trained, "--pipeline=w8")
assert run.size < 0.3 and run.snr({"x": normal(4, 64)}) > 35

# A second run finds nothing more to round.
once = compress(layers, "--pipeline=w4", "--target=onnxruntime")
assert "no weight to compress" in compress(once.result, "--pipeline=w4", "--target=onnxruntime").said

onnx.save(layers, "in.onnx")
given = samples(lambda: {"x": normal(4, 64)})
for flags, message in [
    (["-p", "compress: w5"], "unknown format 'w5'"),
    (["-p", "compress: w4/48"], "a block has 16, 32, 64, 128 or 256 weights"),
    (["-p", "compress: int8/32"], "'int8' has no blocks to choose"),
    (["-p", "compress: int8"], "the format int8 needs samples"),
    (["--pipeline=w4", "--set=compress.block-size=-1"], "a block has 16"),
    (["--pipeline=dynamic-int8", "--set=compress.block-size=32"], "are for the formats w4 and w8"),
    (["--pipeline=w4", "--set=compress.exclude-nodes=frist"], "did you mean 'first'"),
    (["--pipeline=w4", "--set=compress.choices={thrid: w8}"], "no layer with a weight to compress is named 'thrid'"),
    (["--pipeline=w4", "--target=tensorrt", "--set=compress.symmetric=false"], "takes only symmetric weights"),
    (["--pipeline=w8", "--target=tensorrt", "--set=compress.block-size=32"], "cannot read weights as w8/32"),
    (["--pipeline=dynamic-int8", "--target=tensorrt"], "cannot run MatMulInteger"),
    (["--pipeline=compress", given], "the search needs a budget"),
    (["--pipeline=compress", "--max-kl=0.1"], "the search needs samples"),
    (["--pipeline=compress", given, "--set=compress.min-cosine=2"], "expected a number from -1 to 1"),
    (["--pipeline=compress", "--max-kl=0.1", samples(lambda: {"x": normal(4, 64)}, 1, "one")], "there is only one"),
    (["--pipeline=w4", "--samples=nowhere"], "nowhere"),
    (
        ["--pipeline=w4", samples(lambda: {"x": normal(4, 63)}, 2, "narrow")],
        "00.npz: error: compress: 'x' is float[4,63]",
    ),
    (
        ["--pipeline=w4", samples(lambda: {"x": normal(4, 64) * np.inf}, 2, "huge")],
        "'x' holds a number that is not finite",
    ),
]:
    assert message in (said := onnx_opt("in.onnx", "-o", "refused.onnx", *flags, status=1)), (flags, said)

# A profile may refuse a form for a reason that only the node shows.
Path("picky.yaml").write_text("""name: Picky
extends: onnxruntime
operators: {DequantizeLinear: {except: {operands: {0: {rank: 2}}}}, com.microsoft.MatMulNBits: false}
""")
said = onnx_opt("in.onnx", "--pipeline=w4", "--target=picky.yaml", status=1)
assert "the weight of 'first' cannot be stored as w4/32" in said, said

# The result is valid and smaller, though the model is of an old IR version and its one row has outliers.
narrow = build("g (float[N,1100] x) => (float[N,1] y) { y = MatMul(x, w) }", 17, w=normal(1100, 1))
narrow.ir_version = 8
run = compress(narrow, "--pipeline=w4", samples(lambda: {"x": normal(8, 1100) * np.float32([50, 1] * 550)}))
assert run.result.ir_version == 10 and run.size < 0.5

# A product that only its factor brings within the range of float16.
halves = build("g (float16[N,64] x) => (float16[N,64] y) { y = Gemm<alpha=0.001>(x, w) }", w=np.float16(100 * w))
assert (
    compress(halves, "--pipeline=w8", "--target=onnxruntime").snr({"x": normal(4, 64, scale=200, dtype=np.float16)})
    > 30
)

# Nodes that ONNX Runtime gets wrong between integer convolutions, unless they are spelt otherwise.
for step, numbers in [
    ("Resize<axes=[2,3]>(a, , k)", np.float32([2, 2])),
    ("Resize<axes=[3,2]>(a, , , k)", np.array([10, 15])),
    ('Resize<axes=[2,3], mode="linear">(a, , k)', np.float32([2, 2])),
    ("AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1, count_include_pad=1>(a)", np.float32(0)),
]:
    between = build(
        f"g (float[N,8,5,5] x) => (float[N,8,?,?] y) {{ a = Conv(x, w) b = {step} y = Conv(b, w) }}",
        w=normal(8, 8, 1, 1),
        k=numbers,
    )
    assert (
        compress(between, "--pipeline=int8", samples(lambda: {"x": normal(2, 8, 5, 5)})).snr({"x": normal(2, 8, 5, 5)})
        > 22
    ), step
