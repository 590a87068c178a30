# RUN: %python %s %t
"""Calls that would multiply the model stay, and cost no time."""

import sys

from models import model_of, onnx_opt, optimized

header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
functions = [f"{header} F0 (v) => (out) {{ out = Sin(v) }}"]
functions += [f"{header} F{i} (v) => (out) {{ t = local.F{i - 1}(v) out = local.F{i - 1}(t) }}" for i in range(1, 50)]
model = model_of("g (float x) => (float y) { y = local.F49(x) }" + "\n".join(functions))
model.opset_import.add(domain="local", version=1)
result = optimized(model, sys.argv[1], "--pipeline=shrink")
assert result.ByteSize() <= 1.1 * model.ByteSize() + 1024
assert "more than 1 GiB" in onnx_opt(f"{sys.argv[1]}.in.onnx", "-p", "inline-functions: {always: true}", status=1)
