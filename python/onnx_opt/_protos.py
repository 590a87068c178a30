"""Between onnx.ModelProto and the library's models."""

from __future__ import annotations

import copy
import tempfile
from pathlib import Path

import onnx
from google.protobuf.message import EncodeError

from onnx_opt import _core


def parse(serialized: bytes) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.ParseFromString(serialized)
    return model


def from_large_model(model: _core.Model) -> onnx.ModelProto:
    """Protobuf holds more than 2 GB in memory, but can get it only piece by piece."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.onnx"), external_data=True)
        return onnx.load(path)


def to_source(model: object) -> bytes | _core.Model:
    if not isinstance(model, onnx.ModelProto):
        raise TypeError(f"expected a path, an onnx.ModelProto or an onnx_opt.Model, but found {type(model).__name__}")
    try:
        serialized: bytes = model.SerializeToString()
        return serialized
    except (EncodeError, ValueError):
        # It has more than 2 GB. The files live on as long as they are mapped.
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(copy.deepcopy(model), path := Path(folder, "model.onnx"), save_as_external_data=True)
            return _core.load(bytes(path), True, [])
