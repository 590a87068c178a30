# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""bind-inputs and prune-inputs."""

import numpy as np
from compressed import build, normal
from edited import edit, refuses
from models import onnx_opt

switch = build("""g (float[N,2] x, float[N,2] z, bool[1] flag) => (float[N,2] y) {
  y = If(flag) <then_branch = t () => (float[N,2] a) { a = Relu(x) }, else_branch = e () => (float[N,2] b) {
    b = Add(x, z) }> }""")
x = normal(3, 2)
for step in ["bind-inputs: {flag: true}", "bind-inputs: {values: {flag: [1]}}"]:
    done = edit(switch, step, "--pipeline=shrink", "-p", "prune-inputs")
    assert done.ops == ["Relu"] and np.array_equal(done(x=x)["y"], x.clip(0))
assert edit(switch, "bind-inputs: {flag: true}", "--set=bind-inputs.flag=false", "--pipeline=shrink").ops == ["Add"]
assert len(edit(switch, "prune-inputs").model.graph.input) == 3

# A named dim gets its size in the other inputs too. A saved pipeline does the same.
np.save("z value.npy", x.astype(np.float64))
np.savez("both.npz", z=x, flag=[False])
for step in ["{z: z value.npy, flag: false}", "{file: both.npz}", f"{{z: {x.tolist()}, flag: both.npz}}"]:
    done = edit(switch, f"bind-inputs: {step}", "--save-pipeline=saved.yaml")
    assert done.ports == ["x: FLOAT, 3x2", "y: FLOAT, 3x2"] and np.array_equal(done(x=x)["y"], 2 * x)
    onnx_opt("in.onnx", "--pipeline=saved.yaml", "-o", "again.onnx")
    onnx_opt("out.onnx", "--compare=again.onnx")

kinds = build("""g (int64[2,2] big, string[1] word, uint8 small) => (int64[2,2] a, string[1] b, uint8 c) {
  a = Identity(big) b = Identity(word) c = Identity(small) }""")
got = edit(kinds, "bind-inputs: {big: [[9007199254740993, 0], [1, -1]], word: héllo, small: 255}")()
assert (got["a"][0, 0], got["b"][0], got["c"]) == (9007199254740993, "héllo", 255)
assert (
    edit(kinds, "bind-inputs: {big: 7}")(word=np.array(["a"]), small=np.array(1, np.uint8))["a"].tolist()
    == [[7, 7]] * 2
)

# A stated shape follows the value, and a model of IR 3 can be checked.
old = build("g (float[6] x, int64[2] s) => (float[2,3] y) { y = Reshape(x, s) }", 8, s=np.array([2, 3]))
old.ir_version = 3
assert edit(old, "bind-inputs: {s: [3, 2], x: -.inf}").ports == ["y: FLOAT, 3x2"]

for model, options, words in [
    (switch, "flagg: true", "no input is named 'flagg'; did you mean 'flag'?"),
    (switch, "flag: 2", "the value for 'flag' holds 2, which does not fit in bool"),
    (switch, "flag: maybe", "expected a number, true or false, but found 'maybe'"),
    (switch, "z: 1", "'z' is float[N,2], but its value is float"),
    (switch, "z: [[1, 2], [3]]", "must be of equal lengths"),
    (switch, "z: [[1, 2]], x: [[1, 2], [3, 4]]", "the dim 'N' would be both 1 and 2"),
    (switch, "z: [[1e39, 0]]", "does not fit in float"),
    (switch, "x: both.npz", "it has no tensor named 'x'"),
    (switch, "file: z value.npy", "no tensor with a name"),
    (switch, "z: missing.npy", "cannot read"),
    (switch, "", "say which inputs"),
    (kinds, "small: 256", "holds 256, which does not fit in uint8"),
    (kinds, "big: 1.5", "holds 1.5, which does not fit in int64"),
    (
        build("g (float[6] x, int64[2] s) => (float[?,?] y) { y = Reshape(x, s) }"),
        "s: [4, 2]",
        "cannot run with these values",
    ),
]:
    refuses(model, f"bind-inputs: {{{options}}}", words)
