# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %lib
"""A plugin's format is rounded, calibrated and searched as a built-in one is."""

import sys

import onnx
from compressed import build, compress, normal, samples
from models import onnx_opt

PLUGIN = f"--load-pass-plugin={sys.argv[1]}/libNormalFloat4.so"
LAYER = "g (float[N,?] x) => (float[N,128] y) { y = MatMul(x, w) }"
model, mixing = build(LAYER, w=normal(256, 128)), normal(24, 256)


def make():
    return {"x": normal(128, 24) @ mixing + normal(128, 256, scale=0.3)}


feed, given = make(), samples(make)
plain = compress(model, PLUGIN, "-p", "compress: nf4")
even = compress(model, "-p", "compress: {format: w4/64, symmetric: true}")
assert plain.fates == {"y": "nf4"} and plain.size < 0.15 and plain.snr(feed) > even.snr(feed)
assert compress(model, PLUGIN, "-p", "compress: nf4", given).snr(feed) > plain.snr(feed) + 6
assert compress(model, PLUGIN, "-p", "compress: {formats: [nf4, w8], min-snr: 20}", given).fates == {"y": "nf4"}

onnx.save(build(LAYER, w=normal(100, 128)), "odd.onnx")
assert "the format 'nf4' cannot hold the weight of 'y'" in onnx_opt("odd.onnx", PLUGIN, "-p", "compress: nf4", status=1)
assert "unknown format 'nf4'" in onnx_opt("odd.onnx", "-p", "compress: nf4", status=1)
