"""Calls that would multiply the model stay, and cost no time."""

import onnx
import pytest
from models import model_of, onnx_opt, optimized
from places import without_sanitizers


@pytest.fixture
def model():
    """Each function calls the one before it twice."""
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    functions = [f"{header} F0 (v) => (out) {{ out = Sin(v) }}"]
    for i in range(1, 50):
        functions.append(f"{header} F{i} (v) => (out) {{ t = local.F{i - 1}(v) out = local.F{i - 1}(t) }}")
    model = model_of("g (float x) => (float y) { y = local.F49(x) }" + "\n".join(functions))
    model.opset_import.add(domain="local", version=1)
    return model


# Following the calls up to their limit takes minutes with them.
@without_sanitizers
def test_shrink_keeps_the_size(model):
    result = optimized(model, "calls", "--pipeline=shrink")
    assert result.ByteSize() <= 1.1 * model.ByteSize() + 1024


def test_inlining_them_all_is_refused(model):
    onnx.save(model, "calls.onnx")
    assert "more than 1 GiB" in onnx_opt("calls.onnx", "-p", "inline-functions: {always: true}", status=1)
