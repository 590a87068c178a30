# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root %lib
"""A printed pipeline does the same from another folder, and the schema accepts just what the tool does."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import yaml

root, lib = map(Path, sys.argv[1:])


def printed(*arguments):
    return subprocess.check_output(["onnx-opt", "--quiet", *arguments], text=True)


Path("a/b").mkdir(parents=True)
rule = (
    "\ufeffname: wide\r\nmatch: |\r\n  y = Softmax(x)\r\nreplace: y = acme.Wide(x)\r\nignore-other-attributes: true\r\n"
)
Path("a/b/rule é.yaml").write_bytes(rule.encode())
Path("a/own.yaml").write_text("passes:\n  - include: shrink\n  - rewrite: b/rule é.yaml\n  - convert-opset: 21\n")
flags = ["--pipeline=a/own.yaml", f"--load-pass-plugin={lib}/libQuickGelu.so", "-p", "example.fuse-quick-gelu"]
flags += ["--set=convert-opset.to=19", "--skip=cse,fuse-normalization", "--input-shape=x:2,?,4"]
text = printed(*flags, "--print-pipeline")
Path("resolved.yaml").write_text(text)
assert "include" not in text and "cse" not in text and "to: 19" in text, text
assert printed("--pipeline=resolved.yaml", "--print-pipeline") == text
example = root / "examples/attention-block.onnxtxt"
dump = printed(example, *flags)
assert dump == printed(example, "--pipeline=resolved.yaml") and "acme.Wide" in dump and "LayerNormalization" not in dump

schema = json.loads(printed("--pipeline-schema", f"--load-pass-plugin={lib}/libQuickGelu.so"))
validator = jsonschema.Draft7Validator(schema)
validator.check_schema(schema)
for path in [Path("a/own.yaml"), Path("resolved.yaml"), *(root / "pipelines").iterdir(), lib / "onnxruntime.yaml"]:
    validator.validate(yaml.safe_load(path.read_text()))
for steps in ["cs", "cse: {max: 1}", "example.fuse-quick-gelu: {silu: 3}", "quantize: {form: qqq}", "repeat: {max: 2}"]:
    assert not validator.is_valid(yaml.safe_load(f"passes: [{steps}]")), steps
