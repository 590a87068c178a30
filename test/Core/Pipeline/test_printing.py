"""A printed pipeline does the same from another folder, and the schema accepts just what the tool does."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml
from places import LIB, ROOT

PLUGIN = f"--load-pass-plugin={LIB}/libQuickGelu.so"
FLAGS = ["--pipeline=a/own.yaml", PLUGIN, "-p", "example.fuse-quick-gelu"]
FLAGS += ["--set=convert-opset.to=19", "--skip=cse,fuse-normalization", "--input-shape=x:2,?,4"]


def printed(*arguments):
    return subprocess.check_output(["onnx-opt", "--quiet", *arguments], text=True)


@pytest.fixture
def text():
    """What FLAGS come to. It is saved as resolved.yaml."""
    Path("a/b").mkdir(parents=True)
    rule = (
        "\ufeffname: wide\r\nmatch: |\r\n  y = Softmax(x)\r\n"
        "replace: y = acme.Wide(x)\r\nignore-other-attributes: true\r\n"
    )
    Path("a/b/rule é.yaml").write_bytes(rule.encode())
    Path("a/own.yaml").write_text("passes:\n  - include: shrink\n  - rewrite: b/rule é.yaml\n  - convert-opset: 21\n")
    text = printed(*FLAGS, "--print-pipeline")
    Path("resolved.yaml").write_text(text)
    return text


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft7Validator(json.loads(printed("--pipeline-schema", PLUGIN)))


def test_printed_pipeline_is_resolved(text):
    assert "include" not in text and "cse" not in text and "to: 19" in text, text
    assert printed("--pipeline=resolved.yaml", "--print-pipeline") == text


def test_printed_pipeline_does_the_same(text):
    example = ROOT / "examples/attention-block.onnxtxt"
    dump = printed(example, *FLAGS)
    assert dump == printed(example, "--pipeline=resolved.yaml")
    assert "acme.Wide" in dump and "LayerNormalization" not in dump


def test_schema_accepts_what_the_tool_does(text, validator):
    validator.check_schema(validator.schema)
    for path in [Path("a/own.yaml"), Path("resolved.yaml"), *(ROOT / "pipelines").iterdir(), LIB / "onnxruntime.yaml"]:
        validator.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    "steps", ["cs", "cse: {max: 1}", "example.fuse-quick-gelu: {silu: 3}", "quantize: {form: qqq}", "repeat: {max: 2}"]
)
def test_schema_refuses_what_the_tool_does(validator, steps):
    assert not validator.is_valid(yaml.safe_load(f"passes: [{steps}]"))
