"""Targets, lowerings, alternatives, functions, operators and analyses."""

from pathlib import Path

import numpy as np
import pytest
from onnx_opt import (
    Cost,
    OnnxOptError,
    Operator,
    alternative,
    analysis,
    debug,
    load,
    lowering,
    model_pass,
    optimize,
    pattern,
)
from support import ROOT, SOFTPLUS, operators, parse, run

LAYERS = "g (float[N,3] x, float[3,5] w) => (float[N,5] y) { p = MatMul(x, w) s = Sigmoid(p) y = Neg(s) }"
CUSTOM = "g (float[N,3] x) => (float[N,?] y) { a = acme.Wide<times = 4>(x) y = Relu(a) }"


@pytest.fixture
def profile():
    Path("npu.yaml").write_text(
        "name: NPU\nopsets: [11, 18]\nmax-rank: 4\ntypes: [float]\nonly: [Mul, Exp, acme.Log1p]"
    )
    return "npu.yaml"


def test_a_pass_asks_the_target(profile):
    seen = []

    @model_pass
    def ask(model):
        target = model.target
        seen.append((target.name, target.opsets, target.max_rank, target.lacks(np.float64)))
        seen.append([target.runs(name, np.float32) for name in ("Exp", "Neg", "acme.Log1p")])
        seen.append([target.objection_to(node) for node in model.graph.nodes])

    optimize(parse("g (float[2] x) => (float[2] y) { e = Exp(x) y = Neg(e) }"), None, passes=[ask], target=profile)
    assert seen == [("NPU", (11, 18), 4, True), [True, False, True], [None, "NPU lacks Neg"]]


def test_a_lowering_applies_only_to_what_the_target_refuses(profile):
    @lowering("Log")
    def to_log1p(node, rewriter):
        if found := node.match("Log(Add(x, 1))"):
            return rewriter.create("acme.Log1p", found["x"])

    assert "Log" in operators(optimize(parse(SOFTPLUS), plugins=[to_log1p]).model)
    assert operators(optimize(parse(SOFTPLUS), None, passes=[to_log1p]).model) == ["Exp", "Log1p"]
    assert operators(optimize(parse(SOFTPLUS), target=profile, plugins=[to_log1p]).model) == ["Exp", "Log1p"]


def test_tune_tries_an_alternative_and_shrink_does_not():
    tried = []

    @alternative("MatMul")
    def as_gemm(node, rewriter):
        tried.append(node.op_type)
        return rewriter.create("Gemm", *node.operands)

    model = parse("g (float[256,256] x, float[256,256] w) => (float[256,256] y) { y = MatMul(x, w) }")
    optimize(model, plugins=[as_gemm])
    assert not tried
    optimize(model, None, passes="tune", plugins=[as_gemm])
    assert tried


def test_nodes_become_a_function_and_come_back():
    model = load(parse(LAYERS))
    with model.edit() as rewriter:
        call = rewriter.outline("acme.Layer", model.graph.nodes[:2])
    assert (
        operators(model.to_proto()) == ["Layer", "Neg"]
        and call.cost.multiply_adds == model.graph.inputs[0].shape[0] * 15
    )
    (function,) = model.functions
    assert call.callee == function == function.body.function and (function.domain, function.name) == ("acme", "Layer")
    assert [node.op_type for node in function.body.nodes] == ["MatMul", "Sigmoid"]
    with model.edit(call) as rewriter:
        rewriter.replace_with(rewriter.inline(call))
    assert operators(model.to_proto()) == ["MatMul", "Sigmoid", "Neg"]


def test_a_function_cannot_leave_out_a_node_between_its_own():
    model = load(parse(LAYERS))
    first, _, last = model.graph.nodes
    with pytest.raises(OnnxOptError), model.edit() as rewriter:
        rewriter.outline("acme.Ends", [first, last])
    assert operators(model.to_proto()) == ["MatMul", "Sigmoid", "Neg"] and not model.functions


def test_an_operator_gives_its_shapes_and_its_cost():
    wide = Operator(
        "acme.Wide",
        infer_shapes=lambda node: [(node.dtypes[0], [node.shapes[0][0], node.shapes[0][1] * node.attributes["times"]])],
        cost=lambda node: Cost(node.shapes[0][0] * 7, 100),
    )
    model = load(parse(CUSTOM), operators=[wide])
    assert model.value("y").shape[1] == 12 and model.typical_size(model.graph.cost.multiply_adds) == 7
    assert optimize(parse(CUSTOM), plugins=[wide]).report["after"]["cost"]["multiply_adds"] == 7
    assert load(parse(CUSTOM)).graph.cost.multiply_adds is None


@pytest.mark.parametrize("wrong", [{"cost": lambda node: -5}, {"infer_shapes": lambda node: (np.float32, [1])}])
def test_an_operator_that_gives_nonsense_is_named(wrong):
    with pytest.raises(OnnxOptError, match=r"of 'acme\.Wide' must give"):
        print(load(parse(CUSTOM), operators=[Operator("acme.Wide", **wrong)]).graph.cost)


def test_an_operator_lets_patterns_apply():
    model = parse("g (float[2,3] x) => (float[2,3] y) { a = Transpose(x) b = acme.Soft(a) y = Transpose(b) }")
    assert operators(optimize(model, plugins=[Operator("acme.Soft", kind="unary")]).model) == ["Soft"]


def test_the_rows_of_onnx_can_be_read_but_not_replaced():
    row = load(parse(LAYERS)).graph.nodes[0].operator
    assert (row.name, row.kind) == ("MatMul", "linear_layer")
    with pytest.raises(ValueError, match="needs a domain"):
        load(parse(LAYERS), operators=[row])
    with pytest.raises(ValueError, match="did you mean 'unary'"):
        Operator("acme.Soft", kind="unery")


def test_the_built_in_analyses():
    model = load(parse(LAYERS))
    product, sigmoid, _ = model.graph.nodes
    assert model.value("y").interval == (-1, 0)
    assert model.value("p").last_reader == sigmoid and model.value("y").last_reader is None
    assert model.graph.peak_bytes == product.live_bytes == 4 * (3 + 15 + 5)
    assert "peak: 92 bytes" in model.analysis("liveness")


def test_an_analysis_runs_again_only_after_a_change():
    runs = []

    @analysis
    def last_node(model):
        runs.append(1)
        return model.graph.nodes[-1]

    model = load(parse(LAYERS))
    assert last_node(model).op_type == last_node(model).op_type == "Neg" and len(runs) == 1
    with model.edit(model.graph.nodes[-1]) as rewriter:
        rewriter.replace_with(rewriter.create("Abs", model.value("s")))
    assert last_node(model).op_type == "Abs" and len(runs) == 2


def test_an_analysis_of_a_plugin_can_be_printed():
    @analysis
    def size(model):
        return f"{len(model.graph.nodes)} nodes"

    result = optimize(parse(LAYERS), None, passes="print-analysis: size", plugins=[size])
    assert any("3 nodes" in each.message for each in result.diagnostics)


def test_a_pattern_adds_to_its_trace():
    @pattern("Neg")
    def look(node, rewriter):
        debug("too plain")

    for flags in ([], ["--debug-only=look"]):
        result = optimize(parse(LAYERS), None, passes=[look], flags=flags)
        assert any("too plain" in each.message for each in result.diagnostics) == bool(flags)


def test_a_plugin_is_verified_on_the_tests_beside_it():
    example = ROOT / "examples/python-plugin"
    assert "no counterexample" in run("onnx-opt", f"--verify-rules={example}/softplus.py", "--verify-instances=100")
    Path("careless.py").write_text((example / "softplus.py").read_text().replace("has_shape_of(node.result)", "name"))
    assert "# RUN: %onnx-opt -p" in run("onnx-opt", "--verify-rules=careless.py", example / "test", status=2)
