"""stand_ins.py: makes small models and samples in the place of those that the cookbook's recipes download."""

from __future__ import annotations

from pathlib import Path

import onnx
from compressed import build, normal, rng, samples


def text_model(folder: str, last_step: str) -> None:
    table = normal(200, 64, scale=0.3)
    model = build(
        f"""g (int64[batch,tokens] input_ids) => (float[batch,tokens,?] result) {{
        embedded = Gather(table, input_ids) mixed = MatMul(embedded, layer) hidden = Tanh(mixed) result = {last_step} }}""",
        table=table,
        head=table.T.copy(),
        layer=normal(64, 64, scale=0.2),
    )
    Path(folder).mkdir()
    onnx.save(model, f"{folder}/model.onnx")
    samples(lambda: {"input_ids": rng.integers(0, 200, (1, 32))}, folder=f"{folder}/samples")


if __name__ == "__main__":
    text_model("language", "MatMul(hidden, head)")
    text_model("embedding", "Add(hidden, embedded)")
