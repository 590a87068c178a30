"""networks.py NAME FOLDER: makes one of the models that only tuning.py uses, in the layout of workloads.py.

The convolutional networks have random weights, which take the same time as trained ones.
"""

from __future__ import annotations

import functools
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

BATCH = 8


def save_feeds(folder: Path, feeds: list[dict[str, Any]]) -> None:
    """The first is for the tools, and the last is timed."""
    import numpy as np

    for part, own in [("calibration", feeds[:1]), ("test", feeds[1:])]:
        (folder / part).mkdir(parents=True)
        for number, feed in enumerate(own):
            np.savez(folder / part / f"{number:03}", **feed)
    np.savez(folder / "timed", **feeds[-1])


def unet() -> Any:
    import torch
    from torch import nn

    def twice(inputs: int, outputs: int) -> Any:
        first, second = (nn.Conv2d(each, outputs, 3, padding=1) for each in (inputs, outputs))
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

    class Level(nn.Module):  # type: ignore[misc]
        def __init__(self, inputs: int, width: int) -> None:
            super().__init__()
            self.before = twice(inputs, width)
            self.below = Level(width, 2 * width) if width < 256 else None
            self.after = twice(3 * width, width)

        def forward(self, x: Any) -> Any:
            x = self.before(x)
            if self.below is None:
                return x
            coarse = self.below(torch.max_pool2d(x, 2))
            return self.after(torch.cat([nn.functional.interpolate(coarse, scale_factor=2), x], 1))

    return nn.Sequential(Level(3, 32), nn.Conv2d(32, 8, 1))


def network(name: str, side: int, folder: Path) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    model = unet() if name == "unet" else torchvision.models.get_model(name)
    model = model.features if name == "vgg16" else model
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    pictures = torch.randn(3, 1, 3, side, side)
    save_feeds(folder, [{"x": each.numpy()} for each in pictures])
    torch.onnx.export(
        model.eval(), pictures[0], folder / "model.onnx", input_names=["x"], opset_version=17, dynamo=False
    )


def padded_sentences(folder: Path) -> None:
    import transformers
    from workloads import WORKLOADS, make, quotations

    make(workload := WORKLOADS["distilbert"], folder)
    for part in ("calibration", "test"):
        shutil.rmtree(folder / part)
    tokenizer, texts = transformers.AutoTokenizer.from_pretrained(workload.repository), quotations(is_test=True)
    batches = [texts[start : start + BATCH] for start in range(0, 3 * BATCH, BATCH)]
    save_feeds(folder, [dict(tokenizer(each, padding=True, return_tensors="np")) for each in batches])


def voice(folder: Path) -> None:
    """Without noise, so that two runs agree."""
    import numpy as np
    from recipes import download

    rest = {"input_lengths": np.array([50]), "scales": np.array([0, 1, 0], np.float32)}
    save_feeds(folder, [{"input": ids} | rest for ids in np.random.default_rng(0).integers(14, 60, (3, 1, 50))])
    download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", folder / "model.onnx")


NETWORKS: dict[str, Callable[[Path], None]] = {
    "vgg16": functools.partial(network, "vgg16", 224),
    "resnet18": functools.partial(network, "resnet18", 448),
    "unet": functools.partial(network, "unet", 256),
    "distilbert-batch": padded_sentences,
    "piper": voice,
}

if __name__ == "__main__":
    NETWORKS[sys.argv[1]](Path(sys.argv[2]))
