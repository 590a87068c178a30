"""A lossy check gives the measures that NumPy gives, holds them to limits, and names the layers that lose."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from models import onnx_opt, reported, saved
from seeded import normal


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def save_samples(samples):
    Path("samples").mkdir(exist_ok=True)
    for index, x in enumerate(samples):
        np.save(f"samples/{index}.npy", x)


@pytest.fixture
def samples():
    arrays = [normal(rows, 16) * scale for rows, scale in ((3, 1), (5, 3), (2, 1))]
    save_samples(arrays)
    return arrays


@pytest.fixture
def factors(samples):
    """What the second of two models multiplies the samples by."""
    return 1 + normal(16) / 10


@pytest.fixture
def pairs(samples, factors):
    return [(x.astype(np.float64), (x * factors).astype(np.float64)) for x in samples]


@pytest.fixture
def kls(pairs):
    return [(softmax(a) * np.log(softmax(a) / softmax(b))).sum(-1).mean() for a, b in pairs]


@pytest.fixture
def cosines(pairs):
    return [((a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)).mean() for a, b in pairs]


def comparison(factors, last="Identity"):
    graph = f"g (float[N,16] x) => (float[N,16] y) {{ t = Mul(x, k) y = {last}(t) }}"
    first, second = saved("a", graph, k=np.ones(16, np.float32)), saved("b", graph, k=factors)
    return first, "--compare=" + second, "--samples=samples"


@pytest.mark.parametrize("last", ["Softmax", "Identity"])
def test_divergence_is_the_same_for_probabilities_and_logits(factors, kls, last):
    report, _ = reported(*comparison(factors, last), "--max-kl=1")
    (output,) = report["check"]["outputs"]
    np.testing.assert_allclose([output["kl"]["mean"], output["kl"]["worst"]], [np.mean(kls), max(kls)], rtol=1e-3)
    assert output["kl"]["worst_sample"] == f"samples/{np.argmax(kls)}.npy"


def test_cosine_is_given_beside_the_divergence(factors, cosines):
    report, said = reported(*comparison(factors), "--max-kl=1")
    (output,) = report["check"]["outputs"]
    np.testing.assert_allclose([output["cosine"]["mean"], output["cosine"]["worst"]], [np.mean(cosines), min(cosines)])
    assert re.search(r"KL divergence .*, at worst .* in samples/1.npy\n *cosine .*, at worst", said), said


def test_means_are_held_to_their_limits(factors, kls, cosines):
    both = comparison(factors)
    onnx_opt(*both, f"--max-kl={np.mean(kls) * 1.01}", f"--min-cosine={np.mean(cosines) - 1e-5}")
    assert "above --max-kl" in onnx_opt(*both, f"--max-kl={np.mean(kls) * 0.99}", status=2)
    assert "below --min-cosine" in onnx_opt(*both, f"--min-cosine={np.mean(cosines) + 1e-5}", status=2)
    assert "below --min-snr" in onnx_opt(*both, "--max-kl=1", "--min-snr=60", status=2)


@pytest.mark.parametrize("flag", ["--max-kl=-1", "--max-kl=nan", "--min-cosine=2"])
def test_limit_out_of_range_is_refused(factors, flag):
    assert "expected a number" in onnx_opt(*comparison(factors), flag, status=1)


def test_limit_that_measures_nothing_does_not_pass():
    scalar = saved("a", "g (float[N] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }")
    assert "give a limit like --min-snr=30" in onnx_opt(scalar, f"--compare={scalar}", "--max-kl=1", status=3)


@pytest.mark.parametrize(("name", "selector"), [('["it\'s [spiky], really"]', "it's [spiky], really"), ("", "b")])
def test_layers_are_ranked_by_what_they_do_to_the_outputs(samples, name, selector):
    """`faint` is the noisiest, but hardly counts. `spiky` has weights that set the scale, and only ever meet a 0."""
    spiky, faint = normal(16, 16), normal(16, 16)
    spiky[0], faint[0] = 40, np.linspace(300, 400, 16)
    for x in samples:
        x[:, 0] = 0
    save_samples(samples)
    model = saved(
        "layers",
        f"""g (float[N,16] x) => (float[N,16] y) <float k = {{1e-4}}>
        {{ [plain] a = MatMul(x, w) {name} b = MatMul(x, spiky) [faint] c = MatMul(x, faint)
          t = Tanh(c) d = Mul(t, k) y = Sum(a, b, d) }}""",
        w=normal(16, 16),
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


def test_pool_is_not_ranked():
    """Sparing it would change nothing, since the layer behind it would round the same numbers."""
    pooled = """g (float[1,1,4,4] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {1}> { [first] c = Conv(x, w)
        [pool] p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c) [second] y = Conv(p, w) }"""
    Path("pictures").mkdir()
    np.save("pictures/0.npy", normal(1, 1, 4, 4))
    report, _ = reported(saved("pooled", pooled), "--pipeline=int8", "--samples=pictures", "--check", "-o", "out.onnx")
    assert {loss["name"] for loss in report["check"]["losses"]} == {"first", "second"}
