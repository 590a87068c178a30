"""Weights that must stay as they are, with the reason in the summary; and requests that cannot be met."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from compressed import build, compress, samples
from models import onnx_opt
from seeded import normal

LAYER = "g (float[N,64] x) => (float[N,64] y) { y = MatMul(x, w) }"
LOOKUP = "g (int64[N] x) => (float[N,?] y) { y = Gather(w, x) }"


def left(model, reason, *flags):
    run = compress(model, "-p", "compress: w4", *flags)
    assert reason in run.said and any(reason in fate for fate in run.fates.values()), run.said
    assert run.result.graph.initializer == model.graph.initializer


@pytest.fixture
def w():
    return normal(64, 64)


@pytest.fixture
def layers(w):
    """shrink fuses both into Gemms."""
    return build(
        """g (float[N,64] x) => (float[N,64] y) { [first] a = MatMul(x, w) b = Add(a, c) r = Relu(b)
        [second] d = MatMul(r, v) y = Add(d, c) }""",
        w=w,
        v=normal(64, 64),
        c=normal(64),
    )


@pytest.mark.parametrize(
    ("graph", "shape", "reason"),
    [
        (LAYER.replace("MatMul", "Add").replace("N", "64"), (64, 64), "Add may need the exact numbers"),
        (
            "g (float[64,64] x) => (float[64,64] y) { m = MatMul(x, w) y = Add(m, w) }",
            (64, 64),
            "Add may need the exact",
        ),
        (LAYER.replace("float[N,64] y", "float[N,64] y, float[64,64] w"), (64, 64), "an output gives the numbers"),
        (
            LAYER.replace("float[N,64] x", "float[N,64] x, float[64,64] w"),
            (64, 64),
            "the caller may give other numbers",
        ),
        (LOOKUP, (1024, 4), "Gather may need the exact"),
        (LOOKUP.replace("y = Gather(w, x)", "a = Gather(w, x) y = Floor(a)"), (64, 64), "Gather may need the exact"),
        (LOOKUP.replace("Gather", "Gather<axis=1>").replace("[N,?]", "[64,N]"), (64, 64), "picks its columns"),
        ("g (float[N,1100] x) => (float[N] y) { y = MatMul(x, w) }", (1100,), "it is a vector"),
        ("g (float[N,1] x) => (float[N,1100] y) { y = MatMul(x, w) }", (1, 1100), "too small"),
    ],
)
def test_weight_stays_for_its_use_or_its_shape(graph, shape, reason):
    left(build(graph, w=normal(*shape)), reason)


@pytest.mark.parametrize(
    ("flag", "reason"), [("--keep=op:MatMul", "kept"), ("--set=compress.exclude-ops=MatMul", "excluded")]
)
def test_weight_stays_on_request(w, flag, reason):
    left(build(LAYER, w=w), reason, flag)


@pytest.mark.parametrize("number", [np.inf, np.nan, 3e38])
def test_weight_with_extreme_numbers_stays(w, number):
    w[5, 7] = number
    left(build(LAYER, w=w), "huge or not finite")


def test_table_of_masks_stays():
    left(build(LOOKUP, w=np.triu(np.full((64, 64), -1e9, np.float32), 1)), "huge or not finite")


def test_tiny_model_has_nothing_to_compress():
    assert "no weight to compress" in compress(build(LAYER.replace("64", "8"), w=normal(8, 8)), "--pipeline=w8").said


def test_head_that_only_resembles_the_table_has_codes_of_its_own(w):
    graph = "g (int64[N] x) => (float[N,64] y) { e = Gather(w, x) y = MatMul(e, v) }"
    near = build(graph, w=w, v=w.T + np.eye(64, dtype=np.float32))
    assert len(compress(near, "--pipeline=w8").fates) == 2


def test_exclusions_use_the_names_of_the_file(layers):
    run = compress(layers, "--pipeline=w4", "--target=onnxruntime", "--set=compress.exclude-nodes=fir*")
    assert run.fates == {"first": "excluded", "second": "w4/32"}, run.fates
    assert {node.name: node.op_type for node in run.nodes}["second"] == "MatMulNBits"


def test_exclusions_use_the_operators_of_the_file(layers):
    run = compress(layers, "--pipeline=w8", "--set=compress.exclude-ops=MatMul")
    assert set(run.fates.values()) == {"excluded"}


def test_smallest_layers_of_a_large_model_keep_more_bits():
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


def test_weights_that_were_trained_behind_a_quantize_pair_keep_their_grid(w):
    trained = build(
        """g (float[N,64] x) => (float[N,64] y) <float s = {0.05}, int8 z = {0}> { q = QuantizeLinear(w, s, z)
        d = DequantizeLinear(q, s, z) y = MatMul(x, d) }""",
        w=w,
    )
    run = compress(trained, "--pipeline=w8")
    assert run.size < 0.3 and run.snr({"x": normal(4, 64)}) > 35


def test_second_run_finds_nothing_more_to_round(layers):
    once = compress(layers, "--pipeline=w4", "--target=onnxruntime")
    assert "no weight to compress" in compress(once.result, "--pipeline=w4", "--target=onnxruntime").said


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-p", "compress: w5"], "unknown format 'w5'"),
        (["-p", "compress: w4/48"], "a block has 16, 32, 64, 128 or 256 weights"),
        (["-p", "compress: int8/32"], "'int8' has no blocks to choose"),
        (["-p", "compress: int8"], "the format int8 needs samples"),
        (["--pipeline=w4", "--set=compress.block-size=-1"], "a block has 16"),
        (["--pipeline=dynamic-int8", "--set=compress.block-size=32"], "are for the formats w4 and w8"),
        (["--pipeline=w4", "--set=compress.exclude-nodes=frist"], "did you mean 'first'"),
        (
            ["--pipeline=w4", "--set=compress.choices={thrid: w8}"],
            "no layer with a weight to compress is named 'thrid'",
        ),
        (["--pipeline=w4", "--target=tensorrt", "--set=compress.symmetric=false"], "takes only symmetric weights"),
        (["--pipeline=w8", "--target=tensorrt", "--set=compress.block-size=32"], "cannot read weights as w8/32"),
        (["--pipeline=dynamic-int8", "--target=tensorrt"], "cannot run MatMulInteger"),
        (["--pipeline=compress", "--samples=samples"], "the search needs a budget"),
        (["--pipeline=compress", "--max-kl=0.1"], "the search needs samples"),
        (["--pipeline=compress", "--samples=samples", "--set=compress.min-cosine=2"], "expected a number from -1 to 1"),
        (["--pipeline=compress", "--max-kl=0.1", "--samples=one"], "there is only one"),
        (["--pipeline=w4", "--samples=nowhere"], "nowhere"),
        (["--pipeline=w4", "--samples=narrow"], "00.npz: error: compress: 'x' is float[4,63]"),
        (["--pipeline=w4", "--samples=huge"], "'x' holds a number that is not finite"),
    ],
)
def test_refusals(layers, flags, message):
    onnx.save(layers, "in.onnx")
    samples(lambda: {"x": normal(4, 64)})
    samples(lambda: {"x": normal(4, 64)}, 1, "one")
    samples(lambda: {"x": normal(4, 63)}, 2, "narrow")
    samples(lambda: {"x": normal(4, 64) * np.inf}, 2, "huge")
    assert message in (said := onnx_opt("in.onnx", "-o", "refused.onnx", *flags, status=1)), said


def test_profile_may_refuse_a_form_for_a_reason_that_only_the_node_shows(layers):
    onnx.save(layers, "in.onnx")
    Path("picky.yaml").write_text(
        "name: Picky\n"
        "extends: onnxruntime\n"
        "operators: {DequantizeLinear: {except: {operands: {0: {rank: 2}}}}, com.microsoft.MatMulNBits: false}\n"
    )
    said = onnx_opt("in.onnx", "--pipeline=w4", "--target=picky.yaml", status=1)
    assert "the weight of 'first' cannot be stored as w4/32" in said, said


def test_model_of_an_old_ir_version_with_outliers_in_its_one_row_gets_valid_and_smaller():
    narrow = build("g (float[N,1100] x) => (float[N,1] y) { y = MatMul(x, w) }", 17, w=normal(1100, 1))
    narrow.ir_version = 8
    run = compress(narrow, "--pipeline=w4", samples(lambda: {"x": normal(8, 1100) * np.float32([50, 1] * 550)}))
    assert run.result.ir_version == 10 and run.size < 0.5


def test_product_that_only_its_factor_brings_within_the_range_of_float16(w):
    halves = build("g (float16[N,64] x) => (float16[N,64] y) { y = Gemm<alpha=0.001>(x, w) }", w=np.float16(100 * w))
    run = compress(halves, "--pipeline=w8", "--target=onnxruntime")
    assert run.snr({"x": normal(4, 64, scale=200, dtype=np.float16)}) > 30


@pytest.mark.parametrize(
    ("step", "numbers"),
    [
        ("Resize<axes=[2,3]>(a, , k)", np.float32([2, 2])),
        ("Resize<axes=[3,2]>(a, , , k)", np.array([10, 15])),
        ('Resize<axes=[2,3], mode="linear">(a, , k)', np.float32([2, 2])),
        ("AveragePool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1, count_include_pad=1>(a)", np.float32(0)),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--target=openvino", "--no-check"]], ids=str)
def test_nodes_that_the_runtime_gets_wrong_between_integer_convolutions_are_spelt_otherwise(step, numbers, flags):
    between = build(
        f"g (float[N,8,5,5] x) => (float[N,8,?,?] y) {{ a = Conv(x, w) b = {step} y = Conv(b, w) }}",
        w=normal(8, 8, 1, 1),
        k=numbers,
    )
    run = compress(between, "--pipeline=int8", *flags, samples(lambda: {"x": normal(2, 8, 5, 5)}))
    assert run.snr({"x": normal(2, 8, 5, 5)}) > 22
