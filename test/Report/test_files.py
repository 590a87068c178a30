"""The JSON and HTML reports, and images as inputs."""

import base64
import io
import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from models import onnx_opt, saved
from PIL import Image
from places import ROOT
from seeded import rng

NAME = "<script>é&"


def reported(*arguments, status=0):
    onnx_opt(*arguments, "--report=r.json", "--report=r.html", status=status)
    report = json.loads(Path("r.json").read_text())
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert report["exit_status"] == status
    assert not list(Path().glob("*.tmp"))
    page = Path("r.html").read_text()
    encoded = re.findall(r'src="data:image/png;base64,([^"]*)"', page)
    return report, page, [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in encoded]


@pytest.fixture
def model():
    return saved("m", f'g (float[N,3,H,W] x) => (float[N,3,H,W] "{NAME}") {{ a = Identity(x) "{NAME}" = Relu(a) }}')


@pytest.fixture
def pixels():
    """Those of 'photo é.png'."""
    array = rng.integers(0, 256, (6, 10, 3), np.uint8)
    array[0, :2] = [[0] * 3, [255] * 3]
    Image.fromarray(array).save("photo é.png")
    return array


@pytest.fixture
def ramp():
    Image.fromarray(np.repeat(np.arange(0, 256, 8, np.uint8)[None], 32, 0)).save("ramp.jpg")


def test_reports_tell_what_changed_and_show_the_pictures(model, pixels):
    report, page, pictures = reported(model, "--pipeline=shrink", "--check", "--test-input=photo é.png", "-o", "o.onnx")
    assert (report["before"]["ops"], report["after"]["ops"]) == ({"Identity": 1, "Relu": 1}, {"Relu": 1})
    assert report["after"]["bytes"] == Path("o.onnx").stat().st_size and report["check"]["verdict"] == "same"
    assert report["after"]["outputs"] == [{"name": NAME, "type": "float", "shape": ["N", 3, "H", "W"]}]
    assert [each["name"] for each in report["passes"] if each["nodes_after"] < each["nodes_before"]] == ["simplify"]
    assert {"Identity": 1} in report["rewritten"].values()
    assert "<script>" not in page and "&lt;script&gt;é&amp;" in page and "http" not in page.replace("http-equiv", "")
    assert (pictures[0] == pixels).all() and (pictures[1] == pixels).all() and not pictures[2].any()


def test_failed_check_shows_the_difference(ramp):
    """The JPEG is made grey and scaled for a channels-last input."""
    for name, op in (("a", "Relu"), ("b", "Sqrt")):
        saved(name, f"g (float[1,8,8,1] x) => (y, z) {{ y = {op}(x) z = Flatten(y) }}")
    report, page, pictures = reported("a.onnx", "--compare=b.onnx", "--test-input=ramp.jpg", status=2)
    assert pictures[0].shape == (8, 8, 3) and (np.diff(pictures[0][0, :, 0].astype(int)) > 0).all()
    assert pictures[2].any()
    assert report["check"]["verdict"] == "different" and "Results differ" in page and 'class="plot"' in page


def test_failed_run_is_reported(model):
    report, page, _ = reported(model, "-p", "extract-subgraph: {outputs: absent}", status=1)
    assert report["after"] is None and "no value is named" in report["diagnostics"][0]["message"] and "Failed" in page


def test_timings_are_reported(model):
    report, _, _ = reported(model, "--bench")
    assert report["bench"]["before"]["median_seconds"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.onnx", "--report=absent/r.html"], "absent/r.html: error: cannot write"),
        (["m.onnx", "--report=r.txt"], "ends in .json or .html"),
        (["m.onnx", "-o", "m.json", "--report=./m.json"], "would both go to this file"),
        (["m.onnx", "--check", "--test-input=cut.png"], "cut.png: error: cannot read the image"),
        (["flat.onnx", "--check", "--test-input=ramp.jpg"], "an image needs a height"),
    ],
)
def test_refusals(model, pixels, ramp, arguments, message):
    Path("cut.png").write_bytes(Path("photo é.png").read_bytes()[:60])
    saved("flat", "g (float[4] x) => (y) { y = Neg(x) }")
    assert message in (said := onnx_opt(*arguments, status=1)), said
    assert not list(Path().glob("*.tmp"))
