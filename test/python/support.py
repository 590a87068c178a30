import subprocess
import sys
import textwrap
from pathlib import Path

import onnx

ROOT = Path(__file__).parents[2]
BLOCK = ROOT / "examples/attention-block.onnxtxt"
CLASSIFIER = ROOT / "examples/classifier.onnxtxt"
SOFTPLUS = "g (float[N] x) => (float[N] y) <float one = {1}> { e = Exp(x) s = Add(one, e) y = Log(s) }"


def parse(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "acme" : 1]> {graph}')


def operators(model):
    return [node.op_type for node in model.graph.node]


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def run_python(script):
    return run(sys.executable, "-c", textwrap.dedent(script))
