"""A model that protobuf cannot hold."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from models import model_of, onnx_opt

ROWS = 2**29 + 1000


@pytest.fixture
def weight():
    """It is a hole in a file, but for its end."""
    path = Path("big.data").absolute()
    with path.open("wb") as data:
        data.seek(4 * (ROWS - 2))
        data.write(np.array([5, 7], np.float32).tobytes())
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[ROWS], data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="big.data")
    yield tensor
    path.unlink()


def test_model_is_simplified_and_checked(weight):
    graph = "g (int64[2] i) => (float[2] y) { j = Neg(i) k = Identity(j) y = Gather(w, k) }"
    Path("big.onnx").write_bytes(model_of(graph, [weight]).SerializeToString())
    np.save("i.npy", np.array([1, 2]))
    said = onnx_opt("big.onnx", "-p", "simplify", "--check", "--test-input=i.npy")
    assert "same results" in said and "constant" not in said, said
