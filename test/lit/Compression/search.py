# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root
"""The search keeps its budget on inputs that it has not seen, spends it where it gains the most, and can be
repeated."""

import json
import sys
from pathlib import Path

import jsonschema
import numpy as np
from compressed import build, compress, normal, samples
from models import onnx_opt, reported

# The outputs hardly depend on the layer 'dull'.
model = build(
    """g (float[N,128] x) => (float[N,64] y) <float faint = {0.02}> {
    [touchy] a = MatMul(x, w) [dull] b = MatMul(x, v) s = Tanh(b) f = Mul(s, faint) t = Tanh(a) c = Add(t, f)
    [head] y = MatMul(c, u) }""",
    w=normal(128, 256, scale=0.1),
    v=normal(128, 256, scale=0.1),
    u=normal(256, 64, scale=0.2),
)
SEARCH = ["--pipeline=compress", "--target=onnxruntime", samples(lambda: {"x": normal(64, 128)})]
unseen = {"x": normal(512, 128)}

sizes = []
for snr in [10, 30, 55]:
    run = compress(model, *SEARCH, f"--min-snr={snr}")
    assert run.snr(unseen) > snr - 0.5, (snr, run.fates)
    sizes.append(run.size)
assert sizes[0] < 0.16 < sizes[1] < 0.26 < sizes[2] < 0.8, sizes

run = compress(model, *SEARCH, "--min-snr=30", "--save-pipeline=chosen.yaml", "--report=page.html")
assert run.fates["dull"].startswith("w4") and run.fates["touchy"].startswith("w8"), run.fates
assert "budget kept" in run.said and "4 held-out samples" in run.said, run.said
jsonschema.validate(run.report, json.loads(Path(sys.argv[1], "docs/report.schema.json").read_text()))
curve = run.report["compression"]["search"]["curve"]
(chosen,) = [point for point in curve if point["chosen"]]
assert chosen["keeps_budget"] and not curve[0]["keeps_budget"] and curve[0]["bytes"] < chosen["bytes"]
assert "touchy" in (page := Path("page.html").read_text()) and run.fates["dull"].split("/")[0] in page

report, _ = reported("in.onnx", "--pipeline=chosen.yaml", "-o", "again.onnx")
assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes() and not report["compression"]["search"]

for limit in ["--max-kl=0.002", "--min-cosine=0.999", "--min-top1=0.9"]:
    assert compress(model, *SEARCH, limit, "--check").size < 0.3

# Which format is fastest depends on the machine, but the budget and the saved choices hold for any.
run = compress(model, *SEARCH, "--min-snr=25", "--set=compress.goal=speed", "--save-pipeline=fast.yaml")
assert run.snr(unseen) > 24.5
onnx_opt("in.onnx", "--pipeline=fast.yaml", "-o", "again.onnx")
assert Path("again.onnx").read_bytes() == Path("out.onnx").read_bytes()

for flags in [["--min-snr=200"], ["--min-snr=40", "--set=compress.formats=[w4, w4/128]"]]:
    report, said = reported("in.onnx", "-o", "missed.onnx", *SEARCH, *flags, status=2)
    assert "no choice of formats keeps the budget" in said and "the closest has signal-to-noise ratio" in said, said
    assert not report["compression"]["search"]["keeps_budget"] and not Path("missed.onnx").exists()

# Nothing is known of a layer that the samples never reach, so it keeps 8 bits.
branches = build(
    """g (float[N,128] x, bool c) => (float[N,64] y) { y = If(c) <
    then_branch = t () => (float[N,64] a) { a = MatMul(x, w) }, else_branch = e () => (float[N,64] b) {
    b = MatMul(x, v) }> }""",
    w=normal(128, 64),
    v=normal(128, 64),
)
given = samples(lambda: {"x": normal(64, 128), "c": np.array(True)})
fates = compress(branches, "--pipeline=compress", given, "--min-snr=10").fates
assert fates["a"].startswith("w4") and fates["b"].startswith("w8"), fates
