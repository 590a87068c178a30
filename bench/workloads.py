"""workloads.py NAME FOLDER: exports a published model with Optimum, and makes real inputs for it.

FOLDER gets model.onnx, calibration/ for the tools, test/ for the loss, and timed.npz. The two sets of inputs have no
text or photograph in common. Libraries are imported where they are needed, so that any Python can read the list.
"""

from __future__ import annotations

import itertools
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Feed = dict[str, Any]

QUOTATIONS = Path("/usr/share/games/fortunes")
OPENCV_PHOTOS = Path("/usr/share/doc/opencv-doc/examples/data")
TOKENS = 128


def quotations(is_test: bool) -> list[str]:
    topics = ["art", "food", "medicine", "politics"] if is_test else ["humorists", "kids", "science", "sports", "work"]
    entries = [entry for topic in topics for entry in (QUOTATIONS / topic).read_text("latin-1").split("\n%\n")]
    texts = [" ".join(words) for entry in entries if 15 <= len(words := entry.split()) <= 80]
    random.Random(0).shuffle(texts)
    return texts


def sentences(repository: str, is_test: bool) -> Iterator[Feed]:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    for text in quotations(is_test):
        yield dict(tokenizer(text, return_token_type_ids=True, return_tensors="np"))


def prompts(repository: str, is_test: bool) -> Iterator[Feed]:
    """Stretches of running text, each with an empty cache."""
    import numpy as np
    import transformers

    config = transformers.AutoConfig.from_pretrained(repository)
    empty = np.zeros((1, config.num_key_value_heads, 0, config.head_dim), np.float32)
    cache = {
        f"past_key_values.{layer}.{part}": empty
        for layer in range(config.num_hidden_layers)
        for part in ("key", "value")
    }
    ids = transformers.AutoTokenizer.from_pretrained(repository).encode("\n".join(quotations(is_test)))
    for stretch in np.reshape(ids[: len(ids) // TOKENS * TOKENS], (-1, 1, TOKENS)):
        positions = np.arange(TOKENS).reshape(1, -1)
        yield {"input_ids": stretch, "position_ids": positions, "attention_mask": np.ones_like(stretch), **cache}


def utterances(repository: str, is_test: bool) -> Iterator[Feed]:
    import numpy as np
    import scipy.signal
    import transformers

    bytes_of_header, rate_of_espeak = 44, 22050
    features = transformers.AutoFeatureExtractor.from_pretrained(repository)
    for text, voice in zip(quotations(is_test), itertools.cycle(["en-us+m3", "en-gb", "en-us+f4"])):
        wave = subprocess.run(
            ["espeak-ng", "--stdout", "-v", voice], input=text.encode(), stdout=subprocess.PIPE, check=True
        )
        sound = np.frombuffer(wave.stdout, "<i2", offset=bytes_of_header) / 2**15
        resampled = scipy.signal.resample_poly(sound, features.sampling_rate, rate_of_espeak)
        yield dict(features(resampled, sampling_rate=features.sampling_rate, return_tensors="np"))


def crops(repository: str, is_test: bool) -> Iterator[Feed]:
    """Of the photographs that come with OpenCV's examples, or with scikit-image."""
    import skimage
    import transformers
    from PIL import Image

    if is_test:
        names = "aloeR baboon board building butterfly fruits home leuvenB messi5 orange squirrel_cls stuff"
        paths = [OPENCV_PHOTOS / f"{name}.jpg" for name in names.split()]
    else:
        names = "astronaut.png camera.png chelsea.png coffee.png coins.png grass.png motorcycle_right.png rocket.jpg"
        paths = [Path(skimage.data_dir, name) for name in names.split()]
    prepare, chance = transformers.AutoImageProcessor.from_pretrained(repository), random.Random(0)
    for picture in itertools.cycle([Image.open(path).convert("RGB") for path in paths]):
        margins = [round(length * chance.uniform(0, 0.25)) for length in picture.size * 2]
        box = (margins[0], margins[1], picture.width - margins[2], picture.height - margins[3])
        yield {"pixel_values": prepare(picture.crop(box), return_tensors="pt")["pixel_values"].numpy()}


@dataclass(frozen=True)
class Workload:
    repository: str
    task: str
    inputs: Callable[[str, bool], Iterator[Feed]]
    loss: str
    calibration_size: int = 64
    test_size: int = 48
    file: str = "model.onnx"


WORKLOADS = {
    "smollm2": Workload("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past", prompts, "kl", test_size=8),
    "distilbert": Workload(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "text-classification",
        sentences,
        "kl",
        test_size=256,
    ),
    "minilm": Workload("sentence-transformers/all-MiniLM-L6-v2", "feature-extraction", sentences, "cosine"),
    "whisper-encoder": Workload(
        "openai/whisper-tiny", "automatic-speech-recognition", utterances, "cosine", 16, 8, "encoder_model.onnx"
    ),
    "vit": Workload("google/vit-base-patch16-224", "image-classification", crops, "kl"),
    "resnet50": Workload("microsoft/resnet-50", "image-classification", crops, "kl"),
    "mobilenetv3": Workload("timm/mobilenetv3_small_100.lamb_in1k", "image-classification", crops, "kl"),
    "efficientnet": Workload("timm/efficientnet_b0.ra_in1k", "image-classification", crops, "kl"),
}


def step_after(prompt: Feed, session: Any) -> Feed:
    """What a decoder gets for its next token."""
    import numpy as np

    logits, *caches = session.run(None, prompt)
    names = [output.name.replace("present", "past_key_values") for output in session.get_outputs()[1:]]
    step = {"input_ids": np.array([[logits[0, -1].argmax()]]), "position_ids": np.array([[TOKENS]])}
    return {**step, "attention_mask": np.ones((1, TOKENS + 1), np.int64), **dict(zip(names, caches, strict=True))}


def make(workload: Workload, folder: Path) -> None:
    import numpy as np
    import onnxruntime
    from optimum.exporters.onnx import main_export

    library = "timm" if workload.repository.startswith("timm/") else "transformers"
    main_export(workload.repository, folder / "export", task=workload.task, library_name=library, do_validation=False)
    model = (folder / "export" / workload.file).rename(folder / "model.onnx")
    shutil.rmtree(folder / "export")
    session = onnxruntime.InferenceSession(model)
    for part, size in [("calibration", workload.calibration_size), ("test", workload.test_size)]:
        (folder / part).mkdir()
        made = itertools.islice(workload.inputs(workload.repository, part == "test"), size)
        feeds = [{port.name: feed[port.name] for port in session.get_inputs()} for feed in made]
        for number, feed in enumerate(feeds):
            np.savez(folder / part / f"{number:03}", **feed)
    largest = max(feeds, key=lambda feed: sum(array.size for array in feed.values()))
    np.savez(folder / "timed", **(step_after(largest, session) if workload.inputs is prompts else largest))


if __name__ == "__main__":
    if not (QUOTATIONS.exists() and OPENCV_PHOTOS.exists() and shutil.which("espeak-ng")):
        sys.exit("bench: the inputs need Debian's packages fortunes, opencv-doc and espeak-ng")
    make(WORKLOADS[sys.argv[1]], Path(sys.argv[2]))
