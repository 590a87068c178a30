"""What reads a layer decides how far its weight, and its data, may be rounded."""

import numpy as np
import pytest
from compressed import build, compress, samples
from edited import results
from seeded import normal, rng


@pytest.mark.parametrize(
    ("nodes", "reader"),
    [
        ("c = Less(h, one) y = Cast<to = 1>(c)", "Less"),
        ("s = Add(h, one) y = Sin(s)", "Sin"),
        ("p = Mul(h, h) m = MatMul(p, bank) y = Log(m)", "Log"),
        ("c = Greater(h, one) y = Where(c, h, one)", None),
        ("p = Softmax(h) y = Log(p)", None),
        ("m = MatMul(h, other) y = Sin(m)", None),
    ],
)
def test_weight_stays_before_what_magnifies_its_errors(nodes, reader):
    graph = f"g (float[N,64] x) => (float[N,64] y) {{ h = MatMul(x, w) {nodes} }}"
    weights = dict(w=normal(64, 64), other=normal(64, 64), bank=np.abs(normal(64, 64)), one=np.float32(1))
    fate = compress(build(graph, **weights), "-p", "compress: w8").fates["h"]
    assert fate == (f"{reader} would magnify its errors" if reader else "w8/channel")


def test_table_of_biases_with_masked_places_stays():
    table = np.where(np.tri(64, dtype=bool), normal(64, 64), np.float32(-1000))
    model = build("g (int64[N] x) => (float[N,64] y) { y = Gather(w, x) }", w=table)
    assert "value of a mask" in compress(model, "--pipeline=w8").fates["y"]


@pytest.mark.parametrize("preset", ["w4", "w8"])
def test_kernel_rounds_its_data_only_where_samples_show_that_it_may(preset):
    def accuracy_level(*flags):
        nodes = compress(model, f"--pipeline={preset}", "--target=onnxruntime", *flags).nodes
        return next((each.i for node in nodes for each in node.attribute if each.name == "accuracy_level"), 0)

    model = build("g (float[N,256] x) => (float[N,256] y) { y = MatMul(x, w) }", w=normal(256, 256))
    assert accuracy_level() == 0 and accuracy_level(samples(lambda: {"x": normal(32, 256)})) == 4


def test_samples_hardly_harm_the_rows_of_a_tied_table():
    def error(*flags):
        got = results(compress(model, "--pipeline=w4", *flags).result, ids=np.arange(90))["rows"]
        return np.square(got - table).mean()

    gain, table = np.where(np.arange(64) % 20 == 0, np.float32(50), np.float32(1)), normal(90, 64)
    graph = """g (int64[N] ids) => (float[N,90] logits, float[N,64] rows)
        { rows = Gather(table, ids) n = LayerNormalization(rows, gain) logits = MatMul(n, head) }"""
    model = build(graph, gain=gain, table=table, head=table.T.copy())
    assert error(samples(lambda: {"ids": rng.integers(0, 90, 20)})) < 2 * error()
