"""Models in a row, side by side and under an If give what they gave alone."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from compressed import build
from edited import edit, refuses, results
from models import onnx_opt
from numpy.testing import assert_allclose
from seeded import normal

MERGE = "merge-models: other.onnx"
SHIFT = "g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }"


def other(graph, opset=18, **weights):
    model = build(graph, opset, **weights) if isinstance(graph, str) else graph
    onnx.save(model, "other.onnx")
    return model


def in_custom_domain(version):
    return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 18, "acme" : {version}]>
        g (float[N,8] x) => (float[N,8] y) {{ y = acme.Op(x) }}""")


@pytest.fixture
def w():
    return normal(8, 8)


@pytest.fixture
def whole(w):
    graph = "g (float[N,8] x) => (float[N,8] y) { a = MatMul(x, w) h = Relu(a) b = MatMul(h, w) y = Add(b, x) }"
    return build(graph, w=w)


@pytest.fixture
def front(w):
    """The first half of `whole`."""
    return build("g (float[N,8] x) => (float[N,8] h) { a = MatMul(x, w) h = Relu(a) }", w=w)


@pytest.fixture
def prompt(w):
    """The first of two decoders. Only it gives `memory`."""
    return build(
        """g (float[B,T,8] x) => (float[B,T,8] logits, float[B,T,8] present, float[B,8] memory) {
        present = MatMul(x, w) logits = Relu(present) memory = ReduceMax<axes=[1], keepdims=0>(x) }""",
        17,
        w=w,
    )


@pytest.fixture
def step(w):
    """The second decoder, as other.onnx. Only it reads a cache."""
    return other(
        """g (float[B,1,8] x, float[B,P,8] past) => (float[B,1,8] logits, float[B,Q,8] present) {
        new = MatMul(x, v) present = Concat<axis=1>(past, new) logits = Relu(new) }""",
        v=w,
    )


def test_merge_undoes_a_cut_and_stores_the_shared_weight_once(whole):
    other(edit(whole, "extract-subgraph: {inputs: [h, x]}").model)
    front = edit(whole, "extract-subgraph: {outputs: [h]}").model
    done, x = edit(front, MERGE), normal(3, 8)
    assert done.ports == ["x: FLOAT, Nx8", "y: FLOAT, Nx8"] and list(done.weights) == ["w"]
    assert np.array_equal(done(x=x)["y"], results(whole, x=x)["y"])
    assert len(edit(front, "merge-models: {model: other.onnx, keep-connected: true}").ports) == 3


@pytest.mark.parametrize(("first", "second"), [(11, 18), (18, 11)])
def test_either_model_may_have_the_older_opset(first, second):
    """Softmax means something else in it. Inner names clash."""
    ours = build("g (float[N,2,4] x) => (float[N,2,4] y) { t = Add(x, c) y = Softmax<axis=1>(t) }", first, c=normal(4))
    theirs = other(
        "g (float[B,2,4] u) => (float[B,2,4] y) { t = Mul(u, c) y = Softmax<axis=1>(t) }", second, c=normal(4)
    )
    done, given = edit(ours, "merge-models: {model: other.onnx, connect: {y: u}}", "--pipeline=shrink"), normal(3, 2, 4)
    assert done.ports == ["x: FLOAT, Nx2x4", "y: FLOAT, Nx2x4"] and done.model.opset_import[0].version == 18
    assert_allclose(done(x=given)["y"], results(theirs, u=results(ours, x=given)["y"])["y"], 1e-5)


def test_side_by_side_a_dim_of_one_name_need_not_be_one_length(front):
    other("g (float[N,8] u) => (int64[2] h) { h = Shape(u) }")
    done = edit(front, MERGE, "--pipeline=shrink")
    assert done.ports == ["x: FLOAT, Nx8", "u: FLOAT, N_2x8", "h: FLOAT, Nx8", "h_2: INT64, 2"]
    assert "is now 'h_2'" in done.said
    assert list(done(x=normal(3, 8), u=normal(5, 8))["h_2"]) == [5, 8]


def test_fixed_length_narrows_a_shared_input(front):
    other("g (float[3,8] x) => (float[3,8] z) { z = Neg(x) }")
    assert edit(front, MERGE).ports == ["x: FLOAT, 3x8", "h: FLOAT, 3x8", "z: FLOAT, 3x8"]


def test_prefix_keeps_the_inputs_apart(front):
    other("g (float[3,8] x) => (float[3,8] z) { z = Neg(x) }")
    done = edit(front, "merge-models: {model: other.onnx, prefix: b/}")
    assert done.ports[1::2] == ["b/x: FLOAT, 3x8", "b/z: FLOAT, 3x8"]


def test_other_model_may_pass_on_or_ignore_an_input_and_have_a_default_and_metadata(front):
    graph = "g (float[N,8] h, float[N,8] x, float[1] k) => (float[N,8] x, float[N,8] z) { z = Mul(x, k) }"
    theirs = build(graph, k=normal(1))
    onnx.helper.set_model_props(theirs, {"author": "them"})
    other(theirs)
    done, x = edit(front, "merge-models: {model: other.onnx, keep-connected: true}"), normal(3, 8)
    assert np.array_equal(done(x=x)["x_2"], x) and np.array_equal(done(x=x, k=np.float32([2]))["z"], 2 * x)
    assert done.model.metadata_props[0].value == "them"


def test_functions_of_one_name_stay_apart():
    with_function = """<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (float[N,8] {0}) => (float[N,8] {1}) {{ {1} = local.Outer({0}) }}
        <domain: "local", opset_import: ["local" : 1]> Outer (a) => (b) {{ b = local.Inner(a) }}
        <domain: "local", opset_import: ["" : 18]> Inner (a) => (b) {{ b = {2}(a) }}"""
    other(onnx.parser.parse_model(with_function.format("h", "y", "Neg")))
    done, x = edit(onnx.parser.parse_model(with_function.format("x", "h", "Relu")), MERGE), normal(3, 8)
    assert len(done.model.functions) == 4 and np.array_equal(done(x=x)["y"], -x.clip(0))


def test_two_decoders_go_under_an_if_and_one_comes_out_again(prompt, step):
    done = edit(prompt, "merge-models: {model: other.onnx, if: use_cache_branch}")
    assert done.ports[:3] == ["x: FLOAT, BxTx8", "past: FLOAT, BxPx8", "use_cache_branch: BOOL, 1"], done.ports
    assert sum(array.size == 64 for array in done.weights.values()) == 1
    for flag, alone, feed in [
        (False, prompt, {"x": normal(2, 3, 8)}),
        (True, step, {"x": normal(2, 1, 8), "past": normal(2, 3, 8)}),
    ]:
        got = done(**{"past": normal(2, 0, 8), **feed}, use_cache_branch=np.array([flag]))
        assert all(np.array_equal(got[name], wanted) for name, wanted in results(alone, **feed).items())
    assert got["memory"].shape == (0, 8)
    back = edit(done.model, "bind-inputs: {use_cache_branch: false}", "--pipeline=shrink", "-p", "prune-inputs")
    assert sorted(back.ops) == ["MatMul", "ReduceMax", "Relu"] and len(back.model.graph.input) == 1


def test_flag_of_the_if_needs_a_name_of_its_own(prompt, step):
    refuses(prompt, "merge-models: {model: other.onnx, if: x}", "'x' is taken")


def test_if_takes_no_prefix(prompt, step):
    refuses(prompt, "merge-models: {model: other.onnx, if: f, prefix: a}", "do not apply")


def test_if_needs_a_common_output(front, step):
    refuses(front, "merge-models: {model: other.onnx, if: f}", "no output of the same name")


@pytest.mark.parametrize(
    ("passes", "words"),
    [
        ("merge-models: {model: other.onnx, if: f}", "'x' is float[N,8] in this model, but float[N,2,4] in the other"),
        (MERGE, "with a prefix, each model keeps its own inputs"),
    ],
)
def test_shared_input_must_have_one_type(front, passes, words):
    other("g (float[N,2,4] x) => (float[N,2,4] h) { h = Neg(x) }")
    refuses(front, passes, words)


@pytest.mark.parametrize(
    ("passes", "words"),
    [
        ("merge-models: {model: other.onnx, connect: {h: features}}", "input 'features' is float16[N,8]"),
        ("merge-models: {model: other.onnx, connect: {h: feature}}", "did you mean 'features'?"),
        ("merge-models: {model: other.onnx, connect: {hh: features}}", "no output is named 'hh'"),
    ],
)
def test_bad_connection_is_refused(front, passes, words):
    other("g (float16[N,8] features) => (float16[N,8] z) { z = Neg(features) }")
    refuses(front, passes, words)


def test_missing_model_is_named(front):
    refuses(front, "merge-models: missing.onnx", "missing.onnx: error: merge-models: cannot read")


def test_custom_domain_must_have_one_version():
    other(in_custom_domain(2))
    refuses(in_custom_domain(1), MERGE, "version 1 of the domain 'acme'")


def test_output_may_not_replace_the_other_model():
    other(in_custom_domain(2))
    onnx.save(in_custom_domain(1), "in.onnx")
    before = Path("other.onnx").read_bytes()
    assert "would replace it" in onnx_opt("in.onnx", "-p", MERGE, "-o", "other.onnx", status=1)
    assert Path("other.onnx").read_bytes() == before


@pytest.mark.parametrize(
    "flags",
    [["-o", "merged.onnx", "--external-data=always", "--external-threshold=0"], ["--dot=merged.onnx.data"]],
    ids=["data", "dot"],
)
def test_output_may_not_replace_the_data_of_the_other_model(whole, front, flags):
    onnx.save(whole, "other.onnx", save_as_external_data=True, location="merged.onnx.data", size_threshold=0)
    onnx.save(front, "in.onnx")
    assert "where a merged model keeps its weights" in onnx_opt("in.onnx", "-p", MERGE, *flags, status=1)


def test_each_model_keeps_its_own_default():
    other(SHIFT, k=np.float32([10, 20]))
    got = edit(build(SHIFT, k=np.float32([1, 2])), MERGE)(x=np.float32([0, 0]))
    assert (got["y"].tolist(), got["y_2"].tolist()) == ([1, 2], [10, 20])
    refuses(build(SHIFT, k=np.float32([1, 2])), "merge-models: {model: other.onnx, if: f}", "another default")


def test_old_if_cannot_give_a_sequence():
    listing = other("g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }", 11)
    refuses(listing, "merge-models: {model: other.onnx, if: f}", "an If of this opset cannot give 'y'")
