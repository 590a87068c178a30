"""A runtime with faults: each is found, written another way, and remembered."""

import re
from pathlib import Path

import agree
import numpy as np
import onnx
import pytest
import yaml
from compressed import graphs_of
from models import onnx_opt, reported, saved
from npu import Npu, mistaking, refusing
from places import without_sanitizers
from seeded import normal


def operators_in(path="out.onnx"):
    return [node.op_type for graph in graphs_of(onnx.load(path).graph) for node in graph.node]


def mend(source, npu, *flags):
    """Returns what the saved profile says."""
    report, _ = reported(source, npu.flag, "--save-target=npu.yaml", "-o", "out.onnx", *flags)
    assert report["deployment"]["outcome"] == "agrees" and report["deployment"]["backend_runs"] == npu.calls
    agree.assert_agree(onnx.load(source), onnx.load("out.onnx"))
    return yaml.safe_load(Path("npu.yaml").read_text())


def test_a_refused_and_a_miscomputed_operator_are_found_mended_and_saved():
    source = saved(
        "in",
        """g (float[n,4] x) => (float[n,4] y)
        { a = MatMul(x, w) b = Softsign(a) c = Tanh(b) d = Softplus(c) y = Add(d, a) }""",
        w=normal(4, 4),
    )
    npu = Npu(refusing("Softsign"), mistaking("Softplus", "Relu"))
    assert mend(source, npu, "--pipeline=shrink")["operators"] == {"Softsign": False, "Softplus": False}
    assert not {"Softsign", "Softplus"} & set(operators_in()) and len(npu.shapes) > 1

    other = saved("other", "g (float[1,2,3] x) => (float[1,2,3] y) { s = Softplus(x) y = Softsign(s) }")
    assert "was not tried" in onnx_opt(other, "--target=npu.yaml", "-o", "out.onnx")
    assert not {"Softsign", "Softplus"} & set(operators_in())


@without_sanitizers
def test_two_faults_in_2000_nodes_take_at_most_100_runs():
    kinds = {700: "Softsign", 1600: "Softplus"}
    steps = [
        f"v{index + 1} = {kinds.get(index, ['Neg', 'Sinh', 'Asinh'][index % 3])}(v{index})" for index in range(2000)
    ]
    source = saved("in", "g (float[n,4] v0) => (float[n,4] v2000) { " + " ".join(steps) + " }")
    npu = Npu(refusing("Softsign"), mistaking("Softplus", "Relu"))
    onnx_opt(source, npu.flag, "-o", "out.onnx")
    assert npu.calls <= 100 and not {"Softsign", "Softplus"} & set(operators_in())


def test_only_the_attribute_that_fails_is_forbidden():
    source = saved(
        "in",
        """g (float[1,2,7,7] x) => (float[1,2,2,2] y) { a = MaxPool<kernel_shape = [2, 2]>(x)
        b = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(a)
        y = MaxPool<kernel_shape = [2, 2]>(b) }""",
    )
    profile = mend(source, Npu(refusing("MaxPool", ceil_mode=1)))
    assert profile["operators"] == {"MaxPool": {"except": [{"attributes": {"ceil_mode": {"is": "present"}}}]}}
    assert operators_in().count("MaxPool") == 3


def test_a_node_that_works_is_spared():
    def lacks_three_axes(node, model):
        if node.op_type == "Softsign" and node.output[0] == "y":
            raise NotImplementedError("too many axes")

    source = saved(
        "in",
        "g (float[2,3] x, float[2,2,3] z) => (float[2,2,3] y) { a = Softsign(x) b = Add(a, z) y = Softsign(b) }",
    )
    npu = Npu(lacks_three_axes)
    assert mend(source, npu)["operators"]["Softsign"] == {"except": [{"rank": 3}]}
    assert "Softsign" in operators_in()


def test_only_the_type_that_fails_is_forbidden():
    def lacks_halves(node, model):
        values = [*model.graph.input, *onnx.shape_inference.infer_shapes(model).graph.value_info]
        halves = {each.name for each in values if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
        if node.op_type == "Tanh" and node.input[0] in halves:
            raise NotImplementedError("no float16")

    source = saved("in", "g (float16[2,4] x) => (float16[2,4] y) { a = Neg(x) y = Tanh(a) }")
    assert mend(source, Npu(lacks_halves))["operators"] == {"Tanh": {"except": [{"type": "float16"}]}}


def test_our_own_fusion_is_left_out():
    source = saved(
        "in",
        "g (float[3,4] x) => (float[3,4] y) { m = MatMul(x, w) y = Add(m, b) }",
        w=normal(4, 4),
        b=normal(4),
    )
    mend(source, Npu(refusing("Gemm")), "--pipeline=shrink")
    assert operators_in() == ["MatMul", "Add"]


def test_a_rewrite_is_skipped_if_no_node_is_to_blame():
    def lacks_fan_out(node, model):
        if sum(node.output[0] in each.input for each in model.graph.node) > 1:
            raise NotImplementedError("a result has one reader")

    source = saved(
        "in",
        """g (int32[3] x) => (int32[3] y, int32[3] z)
        { a = BitwiseXor(x, k) b = BitwiseXor(x, k) y = BitwiseAnd(a, x) z = BitwiseOr(b, x) }""",
        k=np.int32([1, 2, 3]),
    )
    profile = mend(source, Npu(lacks_fan_out), "--pipeline=shrink")
    assert profile["skip"] == ["cse"] and "operators" not in profile


def test_two_nodes_that_are_fused_wrongly_are_parted():
    source = saved("in", "g (float[2,4] x) => (float[2,4] y) { a = Sin(x) b = Cos(x) c = Exp(a) y = Add(b, c) }")
    profile = mend(source, Npu(mistaking("Exp", "Relu", after="Sin")), "--pipeline=shrink")
    assert profile["operators"] == {"Exp": {"except": [{"rank": 2, "after": "Sin"}]}}
    assert operators_in().count("Exp") == 1


def test_a_fault_in_a_body_is_not_blamed_on_the_loop():
    source = saved(
        "in",
        """g (float[3] x) => (float[3] y) <int64 many = {9}, bool yes = {1}> { y = Loop(many, yes, x)
        <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] u)
        { d = Identity(c) s = Softsign(v) u = Add(s, v) }> }""",
    )
    assert mend(source, Npu(refusing("Softsign")))["operators"] == {"Softsign": False}
    assert "Loop" in operators_in()


def test_the_newest_opset_and_ir_version_are_learnt():
    def is_old(node, model):
        if model.opset_import[0].version > 13 or model.ir_version > 8:
            raise NotImplementedError("too new")

    profile = mend(saved("in", "g (float[2,3] x) => (float[2,3] y) { y = Softmax(x) }"), Npu(is_old))
    assert (profile["opsets"], profile["ir-version"]) == ([7, 13], 8) and "operators" not in profile


def test_what_no_form_cures_is_an_error_with_a_tiny_model():
    source = saved("in", "g (float[2,2] x) => (float y) { a = Tanh(x) b = Neg(a) d = Det(b) y = Exp(d) }")
    npu = Npu(refusing("Det"))
    said = onnx_opt(source, npu.flag, "--save-target=npu.yaml", "-o", "out.onnx", status=1)
    assert "the runner does not run Det 'd': it exited with 1: no kernel for Det" in said
    assert not Path("out.onnx").exists() and "Det: false" in Path("npu.yaml").read_text()
    tiny = Path(re.search(r"is (\S+/model.onnx)", said)[1])
    assert operators_in(tiny) == ["Det"] and tiny.parent.stat().st_mode & 0o077 == 0
    given, expected = (np.load(tiny.with_name(name)) for name in ("inputs.npz", "expected.npz"))
    np.testing.assert_allclose(np.linalg.det(given["b"]), expected["d"], rtol=1e-4)


def test_the_runtime_has_the_last_word_on_what_the_profile_refuses():
    source = saved("in", "g (float[2,2] x) => (float y) { y = Det(x) }")
    Path("npu.yaml").write_text("{extends: generic, operators: {Det: false}}")
    assert "runs in the runner" in onnx_opt(source, "--target=npu.yaml", Npu().flag, "-o", "out.onnx")
    assert "lacks Det" in onnx_opt(source, "--target=npu.yaml", Npu.flag, "--no-check", status=1)


def test_an_inherited_runtime_does_not_overrule_the_user():
    source = saved("in", "g (float[2,2] x) => (float y) { y = Det(x) }")
    Path("npu.yaml").write_text("{extends: onnxruntime, operators: {Det: false}}")
    assert "lacks Det" in onnx_opt(source, "--target=npu.yaml", status=1)


def test_an_allowed_operator_is_not_held_against_the_result():
    source = saved("in", "g (float[2,2] x) => (float y) { y = Det(x) }")
    Path("npu.yaml").write_text("{extends: generic, operators: {Det: false}}")
    flags = ["--target=npu.yaml", Npu(refusing("Det")).flag, "--set=legalize.allow=[Det]"]
    assert "not tried there: it fails on Det 'y'" in onnx_opt(source, *flags, "-o", "out.onnx")


@pytest.mark.parametrize(("comment", "status"), [("", 0), ("# Ours.\n", 1)])
def test_a_profile_grows_in_place_unless_comments_would_be_lost(comment, status):
    source = saved("in", "g (float[2] x) => (float[2] y) { y = Softsign(x) }")
    Path("npu.yaml").write_text(comment + "extends: generic\noperators: {Det: false}")
    flags = ["--target=npu.yaml", "--save-target=npu.yaml", Npu(refusing("Softsign")).flag]
    onnx_opt(source, *flags, "-o", "out.onnx", status=status)
    operators = yaml.safe_load(Path("npu.yaml").read_text())["operators"]
    assert list(operators) == (["Det"] if comment else ["Det", "Softsign"])


@pytest.mark.parametrize(("is_loud", "status"), [(True, 0), (False, 1)])
def test_only_a_refusal_is_forgiven_where_the_original_fails_too(is_loud, status):
    class Choosy(Npu):
        def run(self, path, inputs, outputs):
            is_short = any(array.ndim == 1 and len(array) < 8 for array in np.load(inputs).values())
            self.faults = [refusing("Sinh") if is_loud else mistaking("Sinh", "Cosh")] if is_short else []
            super().run(path, inputs, outputs)

    source = saved("in", "g (float[n] x) => (float[n] y) { y = Sinh(x) }")
    said = onnx_opt(source, Choosy().flag, "-o", "out.onnx", status=status)
    assert ("like the original, it fails there on x float[" in said) == is_loud


@pytest.mark.parametrize(("slope", "is_mended"), [(0.104, False), (0.2, True)])
def test_a_runtime_of_16_bits_may_be_slightly_off(slope, is_mended):
    def fault(node, _):
        if node.op_type == "LeakyRelu":
            node.attribute[0].f = slope

    source = saved("in", "g (float[64,64] x) => (float[64,64] y) { y = LeakyRelu<alpha = 0.1>(x) }")
    Path("halves.yaml").write_text("version: 2\nname: halves\nextends: generic\nprecision: 0.01\n")
    onnx_opt(source, Npu(fault).flag, "--target=halves.yaml", "-o", "out.onnx")
    assert ("LeakyRelu" not in operators_in()) == is_mended
