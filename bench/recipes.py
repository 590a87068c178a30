"""recipes.py NAME FILE: downloads or makes one of the benchmark's models.

Libraries are imported where they are needed, as each recipe runs in an environment that has only its own.
"""

from __future__ import annotations

import functools
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def download(repository: str, file: str, path: Path) -> None:
    import huggingface_hub

    shutil.copyfile(huggingface_hub.hf_hub_download(repository, file), path)


def export(repository: str, takes_images: bool, path: Path) -> None:
    import torch
    import transformers

    network = transformers.AutoModel.from_pretrained(repository, return_dict=False).eval()
    ids = torch.ones(2, 16, dtype=torch.int64)
    inputs = {"pixels": torch.rand(2, 3, 224, 224)} if takes_images else {"input_ids": ids, "attention_mask": ids + 0}
    axes = dict.fromkeys(inputs, {0: "batch"} if takes_images else {0: "batch", 1: "seq"})
    arguments = tuple(inputs.values())
    torch.onnx.export(
        network, arguments, path, input_names=list(inputs), dynamic_axes=axes, opset_version=17, dynamo=False
    )


class Chain:
    """A graph under construction, from `x` to the last node's result."""

    def __init__(self, width: int) -> None:
        import onnx

        header = '<ir_version: 10, opset_import: ["" : 18]>'
        self.onnx = onnx
        self.model = onnx.parser.parse_model(f"{header} g (float[batch,{width}] x) => (float[batch,{width}] y) {{}}")
        self.graph = self.model.graph

    def node(self, op: str, *operands: str, **attributes: Any) -> str:
        name = f"n{len(self.graph.node)}"
        self.graph.node.append(self.onnx.helper.make_node(op, operands, [name], **attributes))
        return name

    def weight(self, array: Any) -> str:
        name = f"w{len(self.graph.initializer)}"
        self.graph.initializer.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def save(self, path: Path, external: bool = False) -> None:
        self.graph.node[-1].output[0] = "y"
        self.onnx.save(self.model, path, save_as_external_data=external, location=f"{path.name}.data")


def one_node(path: Path) -> None:
    chain = Chain(8)
    chain.node("Relu", "x")
    chain.save(path)


def heavy(layers: int, path: Path) -> None:
    """Products with matrices of 16 MiB, of which a quarter are stored twice."""
    import numpy as np

    chain, value = Chain(2048), "x"
    for layer in range(layers):
        matrix = np.random.default_rng(layer % (layers * 3 // 4)).standard_normal((2048, 2048), np.float32) / 45
        value = chain.node("Tanh", chain.node("MatMul", value, chain.weight(matrix)))
    chain.save(path, external=layers > 64)


def deep(nodes: int, path: Path) -> None:
    """Layers of 10 nodes, of which 3 are needed."""
    import numpy as np

    chain, value, random = Chain(8), "x", np.random.default_rng(0)
    for _ in range(nodes // 10):
        rows = chain.node("Shape", value, end=1)
        value = chain.node("Reshape", value, chain.node("Concat", rows, chain.weight(np.array([-1])), axis=0))
        matrix = chain.node("Transpose", chain.weight(random.standard_normal((8, 8), np.float32) / 16))
        twins = [chain.node("MatMul", value, matrix), chain.node("MatMul", chain.node("Identity", value), matrix)]
        value = chain.node("Cos", chain.node("Dropout", chain.node("Add", *twins)))
    chain.save(path)


def wide(weights: int, path: Path) -> None:
    """One sum over many small weights, each of which is stored twice."""
    import numpy as np

    chain = Chain(8)
    rows = np.random.default_rng(0).random((weights // 2, 8), np.float32).repeat(2, axis=0)
    chain.node("Sum", *(chain.node("Max", "x", chain.weight(row)) for row in rows))
    chain.save(path)


Recipes = dict[str, Callable[[Path], None]]
PUBLISHED: Recipes = {
    "minilm": functools.partial(download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": functools.partial(download, "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": functools.partial(download, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
EXPORTED: Recipes = {
    "bert-base": functools.partial(export, "google-bert/bert-base-uncased", False),
    "resnet50": functools.partial(export, "microsoft/resnet-50", True),
    "vit-base": functools.partial(export, "google/vit-base-patch16-224", True),
}
SIZES = {"10k": 10**4, "100k": 10**5, "1m": 10**6}
SYNTHETIC: Recipes = {
    "one-node": one_node,
    **{f"weights-{name}": functools.partial(heavy, layers) for name, layers in [("300m", 20), ("1g", 64), ("3g", 192)]},
    **{f"deep-{name}": functools.partial(deep, size) for name, size in SIZES.items()},
    **{f"wide-{name}": functools.partial(wide, size) for name, size in SIZES.items() if size < 10**6},
}
RECIPES = PUBLISHED | EXPORTED | SYNTHETIC

if __name__ == "__main__":
    (file := Path(sys.argv[2])).parent.mkdir(parents=True, exist_ok=True)
    RECIPES[sys.argv[1]](file)
