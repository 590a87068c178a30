# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root/docs/report.schema.json
"""The JSON and HTML reports, and images as inputs."""

import base64
import io
import json
import re
import sys
from pathlib import Path

import jsonschema
import numpy as np
import onnx
from models import model_of, onnx_opt
from PIL import Image

SCHEMA = json.loads(Path(sys.argv[1]).read_text())


def reported(*arguments, status=0):
    onnx_opt(*arguments, "--report=r.json", "--report=r.html", status=status)
    report = json.loads(Path("r.json").read_text())
    jsonschema.validate(report, SCHEMA)
    assert report["exit_status"] == status
    page = Path("r.html").read_text()
    encoded = re.findall(r'src="data:image/png;base64,([^"]*)"', page)
    return report, page, [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in encoded]


name = "<script>é&"
onnx.save(
    model_of(f'g (float[N,3,H,W] x) => (float[N,3,H,W] "{name}") {{ a = Identity(x) "{name}" = Relu(a) }}'), "m.onnx"
)
pixels = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
pixels[0, :2] = [[0] * 3, [255] * 3]
Image.fromarray(pixels).save("photo é.png")
report, page, pictures = reported("m.onnx", "--pipeline=shrink", "--check", "--test-input=photo é.png", "-o", "o.onnx")
assert (report["before"]["ops"], report["after"]["ops"]) == ({"Identity": 1, "Relu": 1}, {"Relu": 1})
assert report["after"]["bytes"] == Path("o.onnx").stat().st_size and report["check"]["verdict"] == "same"
assert report["after"]["outputs"] == [{"name": name, "type": "float", "shape": ["N", 3, "H", "W"]}]
assert [each["name"] for each in report["passes"] if each["nodes_after"] < each["nodes_before"]] == ["simplify"]
assert {"Identity": 1} in report["rewritten"].values()
assert "<script>" not in page and "&lt;script&gt;é&amp;" in page and "http" not in page.replace("http-equiv", "")
assert (pictures[0] == pixels).all() and (pictures[1] == pixels).all() and not pictures[2].any()

# A JPEG, made grey and scaled for a channels-last input, and a check that fails.
Image.fromarray(np.repeat(np.arange(0, 256, 8, np.uint8)[None], 32, 0)).save("ramp.jpg")
for file, op in (("a.onnx", "Relu"), ("b.onnx", "Sqrt")):
    onnx.save(model_of(f"g (float[1,8,8,1] x) => (y, z) {{ y = {op}(x) z = Flatten(y) }}"), file)
report, page, pictures = reported("a.onnx", "--compare=b.onnx", "--test-input=ramp.jpg", status=2)
assert pictures[0].shape == (8, 8, 3) and (np.diff(pictures[0][0, :, 0].astype(int)) > 0).all() and pictures[2].any()
assert report["check"]["verdict"] == "different" and "Results differ" in page and 'class="plot"' in page

report, page, _ = reported("m.onnx", "-p", "extract-subgraph: {outputs: absent}", status=1)
assert report["after"] is None and "no value is named" in report["diagnostics"][0]["message"] and "Failed" in page
report, _, _ = reported("m.onnx", "--bench")
assert report["bench"]["before"]["median_seconds"] > 0

Path("cut.png").write_bytes(Path("photo é.png").read_bytes()[:60])
onnx.save(model_of("g (float[4] x) => (y) { y = Neg(x) }"), "flat.onnx")
for arguments, message in [
    (["absent.onnx", "--report=absent/r.html"], "absent/r.html: error: cannot write"),
    (["m.onnx", "--report=r.txt"], "ends in .json or .html"),
    (["m.onnx", "-o", "m.json", "--report=./m.json"], "would both go to this file"),
    (["m.onnx", "--check", "--test-input=cut.png"], "cut.png: error: cannot read the image"),
    (["flat.onnx", "--check", "--test-input=ramp.jpg"], "an image needs a height"),
]:
    assert message in (said := onnx_opt(*arguments, status=1)), said
assert not list(Path().glob("*.tmp"))
