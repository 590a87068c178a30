"""The steps of chat.py that need other Pythons. The last two print their figures as JSON.

score_chat.py export REPOSITORY HOME    writes HOME/export, and its logits on real text in HOME/test.npz
score_chat.py loss FOLDER TEST          feeds that text token by token, so that the loss of the cache counts
score_chat.py speed FOLDER CONTEXT      processor time on one thread
"""

from __future__ import annotations

import itertools
import json
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np

PASSAGES, STEPS = 8, 48


def export(repository: str, home: Path) -> None:
    import onnxruntime
    from optimum.exporters.onnx import main_export
    from workloads import prompts

    main_export(repository, home / "export", task="text-generation-with-past", do_validation=False)
    session = onnxruntime.InferenceSession(home / "export/model.onnx")
    feeds = list(itertools.islice(prompts(repository, is_test=True), PASSAGES))
    logits = [session.run(["logits"], feed)[0][0] for feed in feeds]
    np.savez(home / "test.npz", tokens=[feed["input_ids"][0] for feed in feeds], logits=logits)


def load(folder: Path) -> Callable[[int], Any]:
    """The result starts a text with room for so many tokens."""
    import onnxruntime_genai as genai

    config = genai.Config(str(folder))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}))
    model = genai.Model(config)

    def start(room: int) -> Any:
        options = genai.GeneratorParams(model)
        options.set_search_options(max_length=room, min_length=room, do_sample=False)
        return genai.Generator(model, options)

    return start


def loss(folder: Path, test: Path) -> dict[str, float]:
    from score import kl

    start, passages, losses = load(folder), np.load(test), []
    for tokens, rows in zip(passages["tokens"].astype(np.int32), passages["logits"], strict=True):
        text = start(len(tokens) + 1)
        for token, wanted in zip(tokens, rows, strict=True):
            text.append_tokens(token[None])
            losses.append(kl(wanted.astype(float), text.get_logits()[0, -1].astype(float)))
    size = sum(file.stat().st_size for file in folder.glob("*.onnx*"))
    return {"MB": size / 1e6, "KL divergence": statistics.fmean(losses)}


def speed(folder: Path, context: int) -> dict[str, float]:
    start, prompt = load(folder), np.random.default_rng(0).integers(100, 10000, context, np.int32)
    start(16).append_tokens(prompt[:8])
    text, moments = start(context + STEPS + 2), [time.process_time()]
    text.append_tokens(prompt)
    for _ in range(STEPS + 1):
        text.generate_next_token()
        moments.append(time.process_time())
    first, *steps = np.diff(moments)
    return {
        f"Tokens a second in a prompt of {context}": context / first,
        f"Tokens a second after {context}": 1 / statistics.median(steps),
        f"Peak MiB at {context}": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    job, subject, argument = sys.argv[1:]
    if job == "export":
        export(subject, Path(argument))
    else:
        print(json.dumps(loss(Path(subject), Path(argument)) if job == "loss" else speed(Path(subject), int(argument))))
