# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %lib/libProbe.so
"""onnx-reduce cuts a long chain down to the node that a wrong pattern breaks, or that a command looks for."""

import subprocess
import sys

import numpy as np
import onnx
from models import model_of
from onnx import numpy_helper

blocks = [
    f"s{i} = Shape(v{i}) r{i} = Reshape(v{i}, s{i}) m{i} = MatMul(r{i}, w) "
    f"v{i + 1} = {'Abs' if i == 17 else 'Sin'}(m{i})"
    for i in range(30)
]
weight = numpy_helper.from_array(np.random.default_rng(0).standard_normal((8, 8), dtype=np.float32), "w")
onnx.save(model_of(f"g (float[N,8] v0) => (float[N,8] v30) {{ {' '.join(blocks)} }}", [weight]), "big.onnx")


def reduce(command):
    return subprocess.run(["onnx-reduce", "big.onnx", f"--test={command}"], capture_output=True, text=True)


wrong = f"onnx-opt --load-pass-plugin={sys.argv[1]} -p 'simplify: {{patterns: wrong}}' $1 -o wrong.onnx"
small = onnx.parser.parse_model(reduce(f"{wrong}; onnx-opt $1 --compare=wrong.onnx; test $? = 2").stdout)
assert [node.op_type for node in small.graph.node] == ["Abs"]

small = onnx.parser.parse_model(reduce("onnx-opt $1 | grep -q 'm20 = MatMul'").stdout)
assert [node.op_type for node in small.graph.node] == ["MatMul"] and not small.graph.initializer
onnx.checker.check_model(small, full_check=True)

refusal = reduce("false")
assert refusal.returncode == 1 and "does not exit with 0 for the model as it is" in refusal.stderr

# A test that runs out of time is ended with all that it started. Otherwise the sleep would hold the pipe open.
command = ["onnx-reduce", "big.onnx", "--timeout=1", "--test=sleep 600 >&3; test -f $1"]
stuck = subprocess.run(["sh", "-c", 'exec "$@" 3>&1', "sh", *command], capture_output=True, text=True, timeout=300)
assert stuck.returncode == 1
