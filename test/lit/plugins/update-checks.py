# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root/tools/update-checks/onnx-opt-update-checks
"""The lines that the script writes pass, take the place of stale ones, and notice a change."""

import subprocess
import sys
from pathlib import Path

test = Path("a test.onnxtxt")
header = (
    '# RUN{}: onnx-opt -p cse %s | FileCheck %s\n# CHECK: stale\n<ir_version: 10, opset_import: ["" : 18]>\n'.format("")
)
test.write_text(header + 'g (float[N] "{{x") => (y) { a = Neg("{{x") b = Neg("{{x") y = Add(a, b) }\n')


def passes(*flags):
    dump = subprocess.check_output(["onnx-opt", "--quiet", test, *flags])
    return subprocess.run(["FileCheck", test], input=dump, capture_output=True).returncode == 0


subprocess.run([sys.executable, sys.argv[1], test], check=True)
first = test.read_text()
assert "stale" not in first and passes("-p", "cse") and not passes()
subprocess.run([sys.executable, sys.argv[1], test], check=True)
assert test.read_text() == first
