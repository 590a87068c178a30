"""stand_ins.py: makes small models and samples in the place of those that the cookbook's recipes download."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
import onnx
from compressed import build, samples
from decoders import Decoder
from PIL import Image
from seeded import normal, rng


def save(path: str, model: onnx.ModelProto) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    onnx.save(model, path)


def text_models() -> None:
    Decoder().export("language")
    encoder = """g (int64[batch,tokens] input_ids, int64[batch,tokens] attention_mask)
        => (float[batch,tokens,64] result) {
        embedded = Gather(table, input_ids) mixed = MatMul(embedded, layer) hidden = Tanh(mixed)
        result = Add(hidden, embedded) }"""
    save("embedding/model.onnx", build(encoder, table=normal(256, 64, scale=0.3), layer=normal(64, 64, scale=0.2)))
    shutil.copy("language/tokenizer.json", "embedding")
    Path("sentences.txt").write_text("".join(f"The square of {n} is {n * n}.\n" for n in range(20)))


def speech_folder() -> None:
    weights = {"table": normal(50, 8), "head": normal(8, 50)}
    outputs = "(float[batch,?,50] logits, float[batch,?,8] present)"
    attention = """keys = Transpose<perm=[0,2,1]>(present) scores = MatMul(new, keys) shares = Softmax(scores)
        mixed = MatMul(shares, present) logits = MatMul(mixed, head)"""
    for name, inputs, cache in [
        ("decoder_model", "int64[batch,tokens] input_ids", "Identity(new)"),
        ("decoder_with_past_model", "int64[batch,1] input_ids, float[batch,seen,8] past", "Concat<axis=1>(past, new)"),
    ]:
        graph = f"g ({inputs}) => {outputs} {{ new = Gather(table, input_ids) present = {cache} {attention} }}"
        save(f"whisper/{name}.onnx", build(graph, 18, **weights))
    Path("whisper/config.json").write_text("{}")
    Path("recorded").mkdir()
    samples(lambda: {"input_ids": rng.integers(0, 50, (1, 6))}, folder="recorded/decoder_model")


def picture_models() -> None:
    classifier = """g (float[batch,channels,height,width] pixel_values) => (float[batch,10] logits) {
        maps = Conv<strides=[8,8]>(pixel_values, w) pooled = GlobalAveragePool(maps) logits = Flatten(pooled) }"""
    save("resnet/model.onnx", build(classifier, w=normal(10, 3, 8, 8)))
    save("efficientnet/model.onnx", build(classifier, w=normal(10, 3, 8, 8)))
    Path("photos").mkdir()
    for index in range(8):
        Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).save(f"photos/{index}.png")
    detector = """g (float[1,3,640,640] images) => (float[1,7,400] output0) {
        maps = Conv<strides=[32,32]>(images, w) rows = Reshape(maps, shape) shares = Sigmoid(rows)
        output0 = Mul(shares, units) }"""
    units = np.array([640, 640, 200, 200, 1, 1, 1], np.float32).reshape(7, 1)
    save("yolo.onnx", build(detector, w=normal(7, 3, 32, 32, scale=0.03), shape=np.array([1, 7, 400]), units=units))
    Image.fromarray(rng.integers(0, 256, (48, 64, 3), np.uint8)).save("photo.jpg")


if __name__ == "__main__":
    text_models()
    speech_folder()
    picture_models()
