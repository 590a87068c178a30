"""Lowerings, conversions and rules at the edges: tiny, huge, empty and missing operands."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from compressed import build
from edited import edit, refuses, results
from models import onnx_opt
from numpy.testing import assert_allclose
from onnx.reference import ReferenceEvaluator
from seeded import normal


def lacking(*lines):
    Path("profile.yaml").write_text("\n".join(["extends: onnxruntime", *lines]))
    return "--target=profile.yaml"


@pytest.mark.parametrize("operator", ["Tanh", "Erf"])
def test_odd_function_keeps_its_digits_near_zero(operator):
    model, x = (
        build(f"g (float[N] x) => (float[N] y) {{ y = {operator}(x) }}"),
        np.geomspace(1e-9, 3, 99, dtype=np.float32),
    )
    assert_allclose(edit(model, f"lower-ops: [{operator}]")(x=x)["y"], results(model, x=x)["y"], rtol=2e-5)


def test_mean_of_halves_does_not_overflow_on_the_way():
    model = build("g (float16[1,1,7,7] x) => (float16[1,1,1,1] y) { y = AveragePool<kernel_shape = [7, 7]>(x) }")
    lowered = ReferenceEvaluator(edit(model, "lower-ops: [pool-by-slices]").model)
    assert lowered.run(None, {"x": np.full((1, 1, 7, 7), 30000, np.float16)})[0] == 30000


def test_quantized_pool_counts_what_it_overhangs():
    model = build("""g (uint8[1,1,5,5] x) => (uint8[1,1,3,3] y) <float s = {0.5}, uint8 z = {8}>
        { y = com.microsoft.QLinearAveragePool<kernel_shape = [2, 2], strides = [2, 2],
        ceil_mode = 1, count_include_pad = 1>(x, s, z, s, z) }""")
    x = np.full((1, 1, 5, 5), 48, np.uint8)
    onnx.save(model, "in.onnx")
    onnx_opt("in.onnx", "--target=openvino", "-o", "out.onnx")
    assert (results(onnx.load("out.onnx"), x=x)["y"] == results(model, x=x)["y"]).all()


@pytest.mark.parametrize(("operator", "wanted"), [("ReduceMax", -128), ("ReduceMin", 127)])
def test_extreme_of_nothing_is_that_of_the_old_type(operator, wanted):
    model = build(f"g (int8[N] x) => (int8[1] y) {{ y = {operator}(x) }}", 20)
    assert edit(model, "cse", "--target=mnn")(x=np.int8([]))["y"] == wanted


def test_flatten_of_what_may_be_empty_needs_allowzero():
    flatten = "g (float[A,B,C] x) => (float[?,?] y) { y = Flatten<axis = 2>(x) }"
    refuses(build(flatten, 13), "lower-ops: [Flatten]", "a length may be 0")
    assert edit(build(flatten, 14), "lower-ops: [Flatten]")(x=normal(2, 0, 3))["y"].shape == (0, 3)


def test_cast_of_text_stays_in_its_branch():
    model = build("""g (bool c, string[1] x, float[1] z) => (float[1] y) { y = If(c) <
        then_branch = t () => (float[1] a) { a = Cast<to = 1>(x) }, else_branch = e () => (float[1] b)
        { b = Neg(z) }> }""")
    refuses(model, "cse", "a branch may fail", lacking("operators: {If: false}"))


def test_operand_that_a_call_leaves_out_is_not_lowered():
    model = build("""g (float[2,2] x) => (float[2,2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["" : 18]> F (a, bias) => (r) { r = Gemm(a, a, bias) }""")
    model.opset_import.add(domain="local", version=1)
    refuses(model, "lower-ops: [Gemm]", "leaves out one of its operands")


def test_old_broadcast_keeps_its_axis_among_others_of_that_length():
    bias, x = normal(3), normal(3, 3, 3)
    onnx.save(
        build("g (float[3,3,3] x) => (float[3,3,3] y) { y = Add<broadcast = 1, axis = 1>(x, b) }", 6, b=bias), "in.onnx"
    )
    onnx_opt("in.onnx", "-p", "convert-opset: 13", "-o", "out.onnx")
    assert_allclose(results(onnx.load("out.onnx"), x=x)["y"], x + bias[:, None])


def test_old_upsample_gives_the_length_that_a_loader_infers():
    graph = """g (float[1,1,3,2] x) => (float[?,?] y) { u = Upsample<scales = [1.0, 1.0, 1.6666666, 1.0]>(x)
        to = Concat<axis = 0>(open, five) y = Reshape(u, to) }"""
    assert "Concat" not in edit(build(graph, 7, open=np.int64([-1]), five=np.int64([5])), "include: shrink").ops


def test_bound_just_below_one_stays_double():
    graph = """g (float[2] x) => (float[2] y)
        { s = Sigmoid(x) p = Cast<to = 11>(s) c = Min(p, high) r = Sub(one, c) f = Cast<to = 1>(r) y = Log(f) }"""
    model = build(graph, high=np.float64(1 - 1e-12), one=np.float64(1))
    refuses(model, "convert-types: {double: float}", "which float cannot tell from 1")
    refuses(model, "cse", "not proved to fit", lacking("needs: [no-double]"))


def test_size_that_is_computed_in_double_stays_so():
    graph = """g (float[N] x) => (float[?] y)
        { s = Shape(x) d = Cast<to = 11>(s) m = Mul(d, share) n = Cast<to = 7>(m) y = ConstantOfShape(n) }"""
    done = edit(build(graph, share=np.float64(0.7)), "convert-types: {double: float}")
    assert len(done(x=normal(90))["y"]) == int(90 * 0.7)


def test_each_type_of_the_interface_is_converted_once():
    model = build("g (double[2] x, float[2] z) => (double[2] y, float[2] u) { y = Neg(x) u = Neg(z) }")
    assert edit(model, "convert-types: {double: float, float: double, scope: interface}").ports[:2] == [
        "x: FLOAT, 2",
        "z: DOUBLE, 2",
    ]


def test_rule_that_would_change_a_shape_is_undone():
    Path("rule.yaml").write_text("name: cancel\nmatch: |\n  t = Mul(x, c)\n  y = Div(t, c)\nreplace: y = Identity(x)")
    model = build("g (float[1,3] x, float[4,3] c) => (float[4,3] y) { t = Mul(x, c) u = Div(t, c) y = Relu(u) }")
    assert "float[1,3] in the place of float[4,3]" in edit(model, "rewrite: rule.yaml", "--remarks").said


def test_inlining_nests_no_deeper_than_protobuf_reads():
    def level(index):
        inner = f"local.F{index - 1}(a, k)" if index else "Neg(a)"
        return f"""<domain: "local", opset_import: ["" : 18, "local" : 1]> F{index} (a, k) => (b) {{ b = If(k) <
            then_branch = t () => (float[2] p) {{ p = {inner} }},
        else_branch = e () => (float[2] q) {{ q = Abs(a) }}> }}"""

    model = build("g (float[2] x, bool c) => (float[2] y) { y = local.F31(x, c) }" + "".join(map(level, range(32))))
    model.opset_import.add(domain="local", version=1)
    onnx.save(model, "in.onnx")
    onnx_opt("in.onnx", "-p", "inline-functions: {always: true}", "-o", "out.onnx")
    assert onnx.load("out.onnx").functions


def test_remarks_say_why_the_opset_was_not_raised_for_attention():
    graph = """g (float[2,2,4,8] q) => (float[2,2,4,8] y) { t = Transpose<perm = [0,1,3,2]>(q) s = MatMul(q, t)
        c = Tanh(s) w = Softmax(c) y = MatMul(w, q) }"""
    assert "the scores are capped" in edit(build(graph), "include: transformer", "--remarks").said


def test_nearest_rows_are_those_of_opencv():
    model = build("g (float[1,1,416,5] x) => (float[1,1,416,5] y) { y = Identity(x) }")
    done = edit(model, "preprocess: {resize: [416, 5], interpolation: nearest}")
    rows = done(x=np.arange(640, dtype=np.float32).repeat(5).reshape(1, 1, 640, 5))["y"][0, 0, :, 0]
    assert (rows == np.floor(np.arange(416) * (1 / (416 / 640)))).all()


def test_bytes_do_not_wrap_around_in_a_signed_input():
    model = build("g (int8[1,3,2,2] x) => (float[1,3,2,2] y) { y = Cast<to = 1>(x) }")
    refuses(model, "preprocess: {type: uint8}", "would wrap around")


def test_strip_refuses_what_it_cannot_blank():
    model = build("g (float[N,2] x) => (float[N,1] y) { y = ai.onnx.ml.LinearRegressor<coefficients = [1.5, 2.5]>(x) }")
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    refuses(model, "strip: {weights: true}", "hold what was learnt")
