# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A lossy check gives the measures that NumPy gives, holds them to limits, and names the layers that lose."""

import re
import shlex
from pathlib import Path

import numpy as np
from models import onnx_opt, reported, saved

random = np.random.default_rng(0)


def reals(*shape):
    return random.standard_normal(shape).astype(np.float32)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


Path("samples").mkdir()
samples = [reals(rows, 16) * scale for rows, scale in ((3, 1), (5, 3), (2, 1))]
for index, x in enumerate(samples):
    np.save(f"samples/{index}.npy", x)
factors = 1 + reals(16) / 10

pairs = [(x.astype(np.float64), (x * factors).astype(np.float64)) for x in samples]
kls = [(softmax(a) * np.log(softmax(a) / softmax(b))).sum(-1).mean() for a, b in pairs]
cosines = [((a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)).mean() for a, b in pairs]

# The divergence is the same whether an output holds logits or probabilities.
for last in ("Softmax", "Identity"):
    graph = f"g (float[N,16] x) => (float[N,16] y) {{ t = Mul(x, k) y = {last}(t) }}"
    both = (
        saved("a", graph, k=np.ones(16, np.float32)),
        "--compare=" + saved("b", graph, k=factors),
        "--samples=samples",
    )
    report, said = reported(*both, "--max-kl=1")
    (output,) = report["check"]["outputs"]
    np.testing.assert_allclose([output["kl"]["mean"], output["kl"]["worst"]], [np.mean(kls), max(kls)], rtol=1e-3)
    assert output["kl"]["worst_sample"] == f"samples/{np.argmax(kls)}.npy"
np.testing.assert_allclose([output["cosine"]["mean"], output["cosine"]["worst"]], [np.mean(cosines), min(cosines)])
assert re.search(r"KL divergence .*, at worst .* in samples/1.npy\n *cosine .*, at worst", said), said

onnx_opt(*both, f"--max-kl={np.mean(kls) * 1.01}", f"--min-cosine={np.mean(cosines) - 1e-5}")
assert "above --max-kl" in onnx_opt(*both, f"--max-kl={np.mean(kls) * 0.99}", status=2)
assert "below --min-cosine" in onnx_opt(*both, f"--min-cosine={np.mean(cosines) + 1e-5}", status=2)
assert "below --min-snr" in onnx_opt(*both, "--max-kl=1", "--min-snr=60", status=2)
for flag in ("--max-kl=-1", "--max-kl=nan", "--min-cosine=2"):
    assert "expected a number" in onnx_opt(*both, flag, status=1)

# A limit that measures nothing must not pass.
scalar = saved("a", "g (float[N] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }")
assert "--min-snr and --min-top1 measure any" in onnx_opt(scalar, f"--compare={scalar}", "--max-kl=1", status=3)

# Layers are ranked by what they do to the outputs. `faint` is the noisiest, but hardly counts. `spiky` has weights that
# set the scale, and only ever meet a 0.
spiky, faint = reals(16, 16), reals(16, 16)
spiky[0], faint[0] = 40, 400
for index, x in enumerate(samples):
    x[:, 0] = 0
    np.save(f"samples/{index}.npy", x)
for name, selector in (('["it\'s [spiky], really"]', "it's [spiky], really"), ("", "b")):
    model = saved(
        "layers",
        f"""g (float[N,16] x) => (float[N,16] y) <float k = {{1e-4}}>
        {{ [plain] a = MatMul(x, w) {name} b = MatMul(x, spiky) [faint] c = MatMul(x, faint)
          t = Tanh(c) d = Mul(t, k) y = Sum(a, b, d) }}""",
        w=reals(16, 16),
        spiky=spiky,
        faint=faint,
    )
    command = model, "-p", "quantize: {form: weights-only}", "--check", "--samples=samples", "-o", "out.onnx"
    report, said = reported(*command)
    losses = report["check"]["losses"]
    assert [loss["name"] for loss in losses] == [selector, "plain", "faint"], losses
    assert losses[0]["share"] > 0.9 and losses[2]["share"] < 0.01

    pasted = shlex.split(re.search("to keep them in float32: (.*)", said)[1])
    assert "DequantizeLinear" not in onnx_opt(*command, *pasted)

# Sparing a pool would change nothing, since the layer behind it would round the same numbers.
pooled = """g (float[1,1,4,4] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {1}>
    { [first] c = Conv(x, w) [pool] p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c) [second] y = Conv(p, w) }"""
Path("pictures").mkdir()
np.save("pictures/0.npy", reals(1, 1, 4, 4))
report, _ = reported(saved("pooled", pooled), "--pipeline=int8", "--samples=pictures", "--check", "-o", "out.onnx")
assert {loss["name"] for loss in report["check"]["losses"]} == {"first", "second"}
