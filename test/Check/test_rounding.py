"""The margin follows the model's own rounding: wide where that is magnified, and narrow where it is not."""

import numpy as np
import pytest
from models import onnx_opt, reported, saved
from seeded import rng

WIDTH = 32


def weight(gain):
    return (rng.standard_normal((WIDTH, WIDTH)) * gain / WIDTH**0.5).astype(np.float32)


def stack(layer, depth):
    """`layer` leads from x{0} to x{1}, with the weight w{0}."""
    nodes = " ".join(layer.format(index, index + 1) for index in range(depth))
    return f"g (float[N,{WIDTH}] x0) => (float[N,{WIDTH}] x{depth}) <float k = {{1.1}}> {{ {nodes} }}"


def with_wrong(weights, name):
    return weights | {name: weights[name] * np.float32(1.05)}


@pytest.fixture
def chaos():
    """Each layer magnifies what rounding did before it, and shrink makes each round otherwise."""
    graph = stack("p{0} = MatMul(x{0}, w{0}) s{0} = Mul(p{0}, k) x{1} = Tanh(s{0})", 48)
    return graph, {f"w{index}": weight(4) for index in range(48)}


def test_magnified_rounding_is_no_fault(chaos):
    graph, weights = chaos
    report, said = reported(saved("chaos", graph, **weights), "--pipeline=shrink", "--check", "-o", "out.onnx")
    assert report["check"]["margin"]["regions"] == 48, report["check"]
    assert "in 48 rewritten regions" in said and "rounding alone moves the original by" in said, said


@pytest.mark.parametrize("name", ["w0", "w23", "w47"])
def test_magnified_rounding_hides_no_wrong_weight(chaos, name):
    graph, weights = chaos
    onnx_opt(saved("wrong", graph, **with_wrong(weights, name)), "--pipeline=shrink", "-o", "wrong.onnx")
    onnx_opt(saved("chaos", graph, **weights), "--compare=wrong.onnx", status=2)


@pytest.mark.parametrize("flag", ["--rtol=1e-3", "--atol=1e-5"])
def test_given_tolerance_is_the_margin_even_if_it_is_the_usual_one(chaos, flag):
    graph, weights = chaos
    original = saved("chaos", graph, **weights)
    onnx_opt(original, "--pipeline=shrink", "-o", "out.onnx")
    assert "margin: --rtol=0.001 --atol=1e-05" in onnx_opt(original, "--compare=out.onnx", flag, status=2)


def test_quantizer_may_turn_a_last_digit_into_a_whole_step():
    steps = stack(
        """p{0} = MatMul(x{0}, w{0}) s{0} = Mul(p{0}, k) t{0} = Tanh(s{0})
        q{0}, scale{0}, zero{0} = DynamicQuantizeLinear(t{0}) x{1} = DequantizeLinear(q{0}, scale{0}, zero{0})""",
        12,
    )
    weights = {f"w{index}": weight(1.5) for index in range(12)}
    original, many_rows = saved("steps", steps, **weights), "--test-shape=x0:4000,32"
    onnx_opt(original, "--pipeline=shrink", "--check", many_rows, "-o", "out.onnx")
    onnx_opt(original, "--compare=out.onnx", many_rows, "--rtol=1e-3", status=2)
    onnx_opt(original, "--compare=" + saved("wrong", steps, **with_wrong(weights, "w5")), many_rows, status=2)


def test_wrong_weight_in_a_faint_branch_is_found():
    """It moves the output by less than the usual tolerance."""
    faint = stack("p{0} = MatMul(x{0}, w{0}) x{1} = Add(x{0}, p{0})", 2)
    weights = {"w0": weight(1e-3), "w1": weight(1)}
    original, wrong = saved("faint", faint, **weights), saved("wrong", faint, **with_wrong(weights, "w0"))
    said = onnx_opt(original, f"--compare={wrong}", status=2)
    assert "that begins at 'p0'" in said and "--rtol=1e-3 accepts that" in said, said
    onnx_opt(original, f"--compare={wrong}", "--rtol=1e-3")


def test_tiny_outputs_are_not_all_equal():
    tiny = "g (float[N] x) => (float[N] y) <float k = {%s}> { y = Mul(x, k) }"
    onnx_opt(saved("a", tiny % "1e-9"), "--compare=" + saved("b", tiny % "2e-9"), status=2)


def test_inner_value_may_change_if_the_outputs_do_not():
    scaled = """g (float[N] x) => (float[N] y) <float a = {%s}, float b = {%s}>
        { t = Mul(x, a) r = Relu(t) y = Mul(r, b) }"""
    onnx_opt(saved("a", scaled % (3, 7)), "--compare=" + saved("b", scaled % (7, 3)))


def test_random_output_is_named_and_the_others_get_their_verdict():
    mixed = "g (float[9] x) => (float[9] y, float[9] z) { y = %s(x) n = RandomNormalLike(x) z = Add(y, n) }"
    report, said = reported(saved("a", mixed % "Sin"), "--compare=" + saved("b", mixed % "Sin"))
    assert report["check"]["random_outputs"] == ["z"] and "'z' is random, so it is not compared" in said
    assert "'y' differs" in onnx_opt("a.onnx", "--compare=" + saved("b", mixed % "Cos"), status=2)
