# RUN: rm -rf %t && mkdir %t && cd %t && %python %s && rm -rf %t/*
"""A model that protobuf cannot hold is shrunk, checked and written. Its weight is a hole in a file, but for its end."""

from pathlib import Path

import numpy as np
import onnx
from models import model_of, onnx_opt

ROWS = 2**29 + 1000
with open("big.data", "wb") as data:
    data.seek(4 * (ROWS - 2))
    data.write(np.array([5, 7], np.float32).tobytes())
weight = onnx.TensorProto(name="w", data_type=1, dims=[ROWS], data_location=onnx.TensorProto.EXTERNAL)
weight.external_data.add(key="location", value="big.data")
graph = "g (int64[2] i) => (float[2] y) { j = Neg(i) k = Identity(j) y = Gather(w, k) }"
Path("big.onnx").write_bytes(model_of(graph, [weight]).SerializeToString())
np.save("i.npy", np.array([1, 2]))
said = onnx_opt("big.onnx", "-p", "simplify", "--check", "--test-input=i.npy")
assert "same results" in said and "constant" not in said, said
