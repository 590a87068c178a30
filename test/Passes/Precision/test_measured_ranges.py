"""With samples, fp16 goes by the ranges that they show. ONNX's reference really computes in float16."""

import numpy as np
import onnx.reference
import pytest
from compressed import build, compress, samples, snr_of
from seeded import normal

LAYERS = "g (float[4,64] x) => (float[4,64] y) { a = MatMul(x, w) r = Relu(a) y = MatMul(r, v) }"
SPELT_OUT = """p = Pow({0}, two) m = ReduceMean(p, last) e = Add(m, epsilon) q = Sqrt(e) {1} = Div({0}, q)"""


def snr_in_halves(run, feed):
    wanted, got = (onnx.reference.ReferenceEvaluator(model).run(None, feed)[0] for model in (run.original, run.result))
    return snr_of(wanted, got)


def layers_in_float32(run):
    return sum(weight.size >= 1024 for weight in run.constants(np.float32))


def test_layer_that_overflows_on_the_samples_stays_in_float32():
    def loud():
        return {"x": normal(4, 64, scale=20000)}

    run = compress(build(LAYERS, w=normal(64, 64), v=normal(64, 64, scale=1e-3)), "--pipeline=fp16", samples(loud))
    assert layers_in_float32(run) == 2 and snr_in_halves(run, loud()) > 50


def test_layer_whose_results_vanish_stays_in_float32():
    def quiet():
        return {"x": normal(4, 64, scale=1e-7)}

    run = compress(build(LAYERS, w=normal(64, 64), v=normal(64, 64)), "--pipeline=fp16", samples(quiet))
    assert snr_in_halves(run, quiet()) > 50


def test_large_weights_are_converted_if_the_samples_show_room():
    def quiet():
        return {"x": normal(4, 64, scale=0.001)}

    model = build(LAYERS, w=normal(64, 64, scale=300), v=normal(64, 64, scale=30))
    assert layers_in_float32(compress(model, "--pipeline=fp16")) == 2
    run = compress(model, "--pipeline=fp16", samples(quiet))
    assert layers_in_float32(run) == 0 and snr_in_halves(run, quiet()) > 50


def test_square_stays_in_float32_whatever_the_samples_show():
    model = build("g (float[4,64] x) => (float[4,64] y) { p = Mul(x, x) s = Add(p, p) y = Sqrt(s) }")
    run = compress(model, "--pipeline=fp16", samples(lambda: {"x": normal(4, 64)}))
    assert min(snr_in_halves(run, {"x": normal(4, 64, scale=scale)}) for scale in (1e-3, 300)) > 50


def stream(normalization, also="", outputs="", loudness=3e4):
    return build(
        f"""g (float[4,64] x) => (float[4,64] y{outputs})
        <float two = {{2}}, float epsilon = {{4e8}}, int64[1] last = {{-1}}> {{
        a = MatMul(x, w) s = Add(x, a) {normalization.format("s", "n")} {also} y = MatMul(n, v) }}""",
        23,
        w=normal(64, 64, scale=loudness / 8),
        v=normal(64, 64, scale=0.1),
        gain=1 + normal(64, scale=0.1),
    )


@pytest.mark.parametrize(
    "normalization",
    [SPELT_OUT, "{1} = RMSNormalization<epsilon = 4e8>({0}, gain)", "{1} = LayerNormalization({0}, gain)"],
    ids=["spelt out", "rms", "layer"],
)
def test_residual_stream_is_scaled_down(normalization):
    """The epsilon is so large that it shows."""
    given = samples(lambda: {"x": normal(4, 64)})
    run = compress(stream(normalization), "-p", "narrow-floats, dead-node-elim", given)
    assert run.report["patterns"]["scale-residual-stream"] == 1 and layers_in_float32(run) == 0
    feed = {"x": normal(4, 64)}
    assert run.snr(feed) > 50
    exact = compress(run.original, "-p", "narrow-floats: {keep-ops: ['*']}", given)
    assert "scale-residual-stream" in exact.report["patterns"] and exact.snr(feed) > 130


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"also": "t = Tanh(s)", "outputs": ", float[4,64] t"}, "does not normalize it"),
        ({"outputs": ", float[4,64] s"}, "an output or a body reads the stream"),
        ({"loudness": 1e7}, "would lose their digits"),
    ],
)
def test_stream_that_cannot_be_scaled_stays_in_float32(changes, reason):
    given = samples(lambda: {"x": normal(4, 64)})
    run = compress(stream("{1} = LayerNormalization({0}, gain)", **changes), "-p", "narrow-floats", given, "--remarks")
    assert reason in run.said and "scale-residual-stream" not in run.report["patterns"], run.said
    assert snr_in_halves(run, {"x": normal(4, 64)}) > 50


def test_samples_for_another_interface_leave_the_ranges_assumed():
    model = build(LAYERS, w=normal(64, 64), v=normal(64, 64))
    given = samples(lambda: {"x": normal(4, 64)})
    run = compress(model, "-p", "extract-subgraph: {inputs: [r]}", "--pipeline=fp16", given, "--no-check")
    assert "the ranges are assumed" in run.said and layers_in_float32(run) == 0


def test_head_that_is_tied_to_its_table_is_stored_once():
    table = normal(512, 32)
    tied = build(
        "g (int64[1,n] ids) => (float[1,n,512] y) { e = Gather(table, ids) h = Tanh(e) y = MatMul(h, head) }",
        table=table,
        head=table.T.copy(),
    )
    run = compress(tied, "--pipeline=fp16")
    assert run.size < 0.27 and run.snr({"ids": np.array([[3, 500]])}) > 50


def test_what_follows_a_branch_that_no_sample_takes_keeps_its_assumed_range():
    model = build(
        """g (float[4,64] x, bool c) => (float[4,64] y) { b = If(c) <
        then_branch = t () => (float[4,64] p) { p = MatMul(x, w) },
        else_branch = e () => (float[4,64] q) { q = MatMul(x, loud) }> r = Relu(b) y = Neg(r) }""",
        w=normal(64, 64),
        loud=normal(64, 64, scale=1e4),
    )
    run = compress(model, "--pipeline=fp16", samples(lambda: {"x": normal(4, 64), "c": np.array(True)}))
    assert snr_in_halves(run, {"x": normal(4, 64), "c": np.array(False)}) > 50
