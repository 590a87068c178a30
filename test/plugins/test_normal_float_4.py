"""A plugin's format is rounded, calibrated and searched as a built-in one is."""

import onnx
import pytest
from compressed import build, compress, samples
from models import onnx_opt
from places import LIB
from seeded import normal

PLUGIN = f"--load-pass-plugin={LIB}/libNormalFloat4.so"
LAYER = "g (float[N,?] x) => (float[N,128] y) { y = MatMul(x, w) }"


@pytest.fixture
def layer():
    """A model, an input, and the flag for samples like that input."""
    model, mixing = build(LAYER, w=normal(256, 128)), normal(24, 256)

    def make():
        return {"x": normal(128, 24) @ mixing + normal(128, 256, scale=0.3)}

    return model, make(), samples(make)


def test_format_beats_even_steps_and_gains_from_samples(layer):
    model, feed, given = layer
    plain = compress(model, PLUGIN, "-p", "compress: nf4")
    even = compress(model, "-p", "compress: {format: w4/64, symmetric: true}")
    assert plain.fates == {"y": "nf4"} and plain.size < 0.15 and plain.snr(feed) > even.snr(feed)
    assert compress(model, PLUGIN, "-p", "compress: nf4", given).snr(feed) > plain.snr(feed) + 6


def test_search_chooses_the_format(layer):
    model, _, given = layer
    assert compress(model, PLUGIN, "-p", "compress: {formats: [nf4, w8], min-snr: 20}", given).fates == {"y": "nf4"}


def test_format_may_refuse_a_weight():
    onnx.save(build(LAYER, w=normal(100, 128)), "odd.onnx")
    said = onnx_opt("odd.onnx", PLUGIN, "-p", "compress: nf4", status=1)
    assert "the format 'nf4' cannot hold the weight of 'y'" in said


def test_format_is_unknown_without_the_plugin():
    onnx.save(build(LAYER, w=normal(100, 128)), "odd.onnx")
    assert "unknown format 'nf4'" in onnx_opt("odd.onnx", "-p", "compress: nf4", status=1)
