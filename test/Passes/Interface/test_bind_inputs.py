"""bind-inputs and prune-inputs."""

import numpy as np
import pytest
from compressed import build
from edited import edit, refuses
from models import onnx_opt
from seeded import normal

SWITCH = """g (float[N,2] x, float[N,2] z, bool[1] flag) => (float[N,2] y) {
    y = If(flag) <then_branch = t () => (float[N,2] a) { a = Relu(x) },
                  else_branch = e () => (float[N,2] b) { b = Add(x, z) }> }"""
KINDS = """g (int64[2,2] big, string[1] word, uint8 small) => (int64[2,2] a, string[1] b, uint8 c) {
    a = Identity(big) b = Identity(word) c = Identity(small) }"""
RESHAPE = "g (float[6] x, int64[2] s) => (float[?,?] y) { y = Reshape(x, s) }"


@pytest.fixture
def x():
    """Two files hold it as a value for z."""
    x = normal(3, 2)
    np.save("z value.npy", x.astype(np.float64))
    np.savez("both.npz", z=x, flag=[False])
    return x


@pytest.mark.parametrize("step", ["bind-inputs: {flag: true}", "bind-inputs: {values: {flag: [1]}}"])
def test_bound_flag_leaves_one_branch(x, step):
    done = edit(build(SWITCH), step, "--pipeline=shrink", "-p", "prune-inputs")
    assert done.ops == ["Relu"] and np.array_equal(done(x=x)["y"], x.clip(0))


def test_set_overrides_a_value():
    done = edit(build(SWITCH), "bind-inputs: {flag: true}", "--set=bind-inputs.flag=false", "--pipeline=shrink")
    assert done.ops == ["Add"]


def test_inputs_that_a_branch_reads_are_not_pruned():
    assert len(edit(build(SWITCH), "prune-inputs").model.graph.input) == 3


@pytest.mark.parametrize("step", ["{z: z value.npy, flag: false}", "{file: both.npz}", "{z: NUMBERS, flag: both.npz}"])
def test_named_dim_gets_its_size_in_the_other_inputs_and_a_saved_pipeline_does_the_same(x, step):
    step = step.replace("NUMBERS", str(x.tolist()))
    done = edit(build(SWITCH), f"bind-inputs: {step}", "--save-pipeline=saved.yaml")
    assert done.ports == ["x: FLOAT, 3x2", "y: FLOAT, 3x2"] and np.array_equal(done(x=x)["y"], 2 * x)
    onnx_opt("in.onnx", "--pipeline=saved.yaml", "-o", "again.onnx")
    onnx_opt("out.onnx", "--compare=again.onnx")


def test_large_integers_and_strings_stay_exact():
    got = edit(build(KINDS), "bind-inputs: {big: [[9007199254740993, 0], [1, -1]], word: héllo, small: 255}")()
    assert (got["a"][0, 0], got["b"][0], got["c"]) == (9007199254740993, "héllo", 255)


def test_one_number_fills_its_input():
    got = edit(build(KINDS), "bind-inputs: {big: 7}")(word=np.array(["a"]), small=np.array(1, np.uint8))
    assert got["a"].tolist() == [[7, 7]] * 2


def test_stated_shape_follows_the_value_in_a_model_of_ir_3():
    old = build("g (float[6] x, int64[2] s) => (float[2,3] y) { y = Reshape(x, s) }", 8, s=np.array([2, 3]))
    old.ir_version = 3
    assert edit(old, "bind-inputs: {s: [3, 2], x: -.inf}").ports == ["y: FLOAT, 3x2"]


@pytest.mark.parametrize(
    ("graph", "options", "words"),
    [
        (SWITCH, "flagg: true", "no input is named 'flagg'; did you mean 'flag'?"),
        (SWITCH, "flag: 2", "the value for 'flag' holds 2, which does not fit in bool"),
        (SWITCH, "flag: maybe", "expected a number, true or false, but found 'maybe'"),
        (SWITCH, "z: 1", "'z' is float[N,2], but its value is float"),
        (SWITCH, "z: [[1, 2], [3]]", "must be of equal lengths"),
        (SWITCH, "z: [[1, 2]], x: [[1, 2], [3, 4]]", "the dim 'N' would be both 1 and 2"),
        (SWITCH, "z: [[1e39, 0]]", "does not fit in float"),
        (SWITCH, "x: both.npz", "it has no tensor named 'x'"),
        (SWITCH, "file: z value.npy", "no tensor with a name"),
        (SWITCH, "z: missing.npy", "cannot read"),
        (SWITCH, "", "say which inputs"),
        (KINDS, "small: 256", "holds 256, which does not fit in uint8"),
        (KINDS, "big: 1.5", "holds 1.5, which does not fit in int64"),
        (RESHAPE, "s: [4, 2]", "cannot run with these values"),
    ],
    ids=lambda value: {SWITCH: "switch", KINDS: "kinds", RESHAPE: "reshape"}.get(value),
)
@pytest.mark.usefixtures("x")
def test_refusals(graph, options, words):
    refuses(build(graph), f"bind-inputs: {{{options}}}", words)
