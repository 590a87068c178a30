# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Models in a row, side by side and under an If give what they gave alone."""

from pathlib import Path

import numpy as np
import onnx
from compressed import build, normal
from edited import edit, refuses, results
from models import onnx_opt
from numpy.testing import assert_allclose


def other(graph, opset=18, **weights):
    model = build(graph, opset, **weights) if isinstance(graph, str) else graph
    onnx.save(model, "other.onnx")
    return model


MERGE = "merge-models: other.onnx"
w, x = normal(8, 8), normal(3, 8)

# A cut and a merge. Both halves have the weight.
whole = build("g (float[N,8] x) => (float[N,8] y) { a = MatMul(x, w) h = Relu(a) b = MatMul(h, w) y = Add(b, x) }", w=w)
other(edit(whole, "extract-subgraph: {inputs: [h, x]}").model)
front = edit(whole, "extract-subgraph: {outputs: [h]}").model
done = edit(front, MERGE)
assert done.ports == ["x: FLOAT, Nx8", "y: FLOAT, Nx8"] and list(done.weights) == ["w"]
assert np.array_equal(done(x=x)["y"], results(whole, x=x)["y"])
assert len(edit(front, "merge-models: {model: other.onnx, keep-connected: true}").ports) == 3

# Either model may have the older opset, in which Softmax means something else. Inner names clash.
for first, second in [(11, 18), (18, 11)]:
    ours = build("g (float[N,2,4] x) => (float[N,2,4] y) { t = Add(x, c) y = Softmax<axis=1>(t) }", first, c=normal(4))
    theirs = other(
        "g (float[B,2,4] u) => (float[B,2,4] y) { t = Mul(u, c) y = Softmax<axis=1>(t) }", second, c=normal(4)
    )
    done, given = edit(ours, "merge-models: {model: other.onnx, connect: {y: u}}", "--pipeline=shrink"), normal(3, 2, 4)
    assert done.ports == ["x: FLOAT, Nx2x4", "y: FLOAT, Nx2x4"] and done.model.opset_import[0].version == 18
    assert_allclose(done(x=given)["y"], results(theirs, u=results(ours, x=given)["y"])["y"], 1e-5)

# Side by side, a dim of one name need not be one length, and a fixed length narrows a shared input.
other("g (float[N,8] u) => (int64[2] h) { h = Shape(u) }")
done = edit(front, MERGE, "--pipeline=shrink")
assert (
    done.ports == ["x: FLOAT, Nx8", "u: FLOAT, N_2x8", "h: FLOAT, Nx8", "h_2: INT64, 2"] and "is now 'h_2'" in done.said
)
assert list(done(x=x, u=normal(5, 8))["h_2"]) == [5, 8]
other("g (float[3,8] x) => (float[3,8] z) { z = Neg(x) }")
assert edit(front, MERGE).ports == ["x: FLOAT, 3x8", "h: FLOAT, 3x8", "z: FLOAT, 3x8"]
assert edit(front, "merge-models: {model: other.onnx, prefix: b/}").ports[1::2] == [
    "b/x: FLOAT, 3x8",
    "b/z: FLOAT, 3x8",
]

# An input that the other model passes on or ignores, one with a default, and metadata.
theirs = build(
    "g (float[N,8] h, float[N,8] x, float[1] k) => (float[N,8] x, float[N,8] z) { z = Mul(x, k) }", k=normal(1)
)
onnx.helper.set_model_props(theirs, {"author": "them"})
other(theirs)
done = edit(front, "merge-models: {model: other.onnx, keep-connected: true}")
assert np.array_equal(done(x=x)["x_2"], x) and np.array_equal(done(x=x, k=np.float32([2]))["z"], 2 * x)
assert done.model.metadata_props[0].value == "them"

WITH_FUNCTION = """<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
g (float[N,8] {0}) => (float[N,8] {1}) {{ {1} = local.Outer({0}) }}
<domain: "local", opset_import: ["local" : 1]> Outer (a) => (b) {{ b = local.Inner(a) }}
<domain: "local", opset_import: ["" : 18]> Inner (a) => (b) {{ b = {2}(a) }}"""
other(onnx.parser.parse_model(WITH_FUNCTION.format("h", "y", "Neg")))
done = edit(onnx.parser.parse_model(WITH_FUNCTION.format("x", "h", "Relu")), MERGE)
assert len(done.model.functions) == 4 and np.array_equal(done(x=x)["y"], -x.clip(0))

# Two decoders. Only the first gives `memory`, and only the second reads a cache.
prompt = build(
    """g (float[B,T,8] x) => (float[B,T,8] logits, float[B,T,8] present, float[B,8] memory) {
    present = MatMul(x, w) logits = Relu(present) memory = ReduceMax<axes=[1], keepdims=0>(x) }""",
    17,
    w=w,
)
step = other(
    """g (float[B,1,8] x, float[B,P,8] past) => (float[B,1,8] logits, float[B,Q,8] present) {
    new = MatMul(x, v) present = Concat<axis=1>(past, new) logits = Relu(new) }""",
    v=w,
)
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

refuses(prompt, "merge-models: {model: other.onnx, if: x}", "'x' is taken")
refuses(prompt, "merge-models: {model: other.onnx, if: f, prefix: a}", "do not apply")
refuses(front, "merge-models: {model: other.onnx, if: f}", "no output of the same name")
other("g (float[N,2,4] x) => (float[N,2,4] h) { h = Neg(x) }")
refuses(
    front, "merge-models: {model: other.onnx, if: f}", "'x' is float[N,8] in this model, but float[N,2,4] in the other"
)
refuses(front, MERGE, "with a prefix, each model keeps its own inputs")
other("g (float16[N,8] features) => (float16[N,8] z) { z = Neg(features) }")
refuses(front, "merge-models: {model: other.onnx, connect: {h: features}}", "input 'features' is float16[N,8]")
refuses(front, "merge-models: {model: other.onnx, connect: {h: feature}}", "did you mean 'features'?")
refuses(front, "merge-models: {model: other.onnx, connect: {hh: features}}", "no output is named 'hh'")
refuses(front, "merge-models: missing.onnx", "missing.onnx: error: merge-models: cannot read")
CUSTOM = (
    '<ir_version: 10, opset_import: ["" : 18, "acme" : {}]> g (float[N,8] x) => (float[N,8] y) {{ y = acme.Op(x) }}'
)
other(onnx.parser.parse_model(CUSTOM.format(2)))
refuses(onnx.parser.parse_model(CUSTOM.format(1)), MERGE, "version 1 of the domain 'acme'")
before = Path("other.onnx").read_bytes()
assert "would replace it" in onnx_opt("in.onnx", "-p", MERGE, "-o", "other.onnx", status=1)
assert Path("other.onnx").read_bytes() == before

# Nor may the output replace the other model's data.
onnx.save(whole, "other.onnx", save_as_external_data=True, location="merged.onnx.data", size_threshold=0)
onnx.save(front, "in.onnx")
for flags in [["-o", "merged.onnx", "--external-data=always", "--external-threshold=0"], ["--dot=merged.onnx.data"]]:
    assert "where a merged model keeps its weights" in onnx_opt("in.onnx", "-p", MERGE, *flags, status=1)

# Each model keeps its own default.
SHIFT = "g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }"
other(SHIFT, k=np.float32([10, 20]))
got = edit(build(SHIFT, k=np.float32([1, 2])), MERGE)(x=np.float32([0, 0]))
assert (got["y"].tolist(), got["y_2"].tolist()) == ([1, 2], [10, 20])
refuses(build(SHIFT, k=np.float32([1, 2])), "merge-models: {model: other.onnx, if: f}", "another default")
listing = other("g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }", 11)
refuses(listing, "merge-models: {model: other.onnx, if: f}", "an If of this opset cannot give 'y'")
