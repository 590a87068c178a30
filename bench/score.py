"""score.py WORKLOAD RESULT kl|cosine|error: prints, as JSON, a result's loss, and its shares of bytes and time."""

from __future__ import annotations

import json
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

TURNS, RUNS_PER_TURN = 5, 3


def load(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def kl(wanted: Any, got: Any) -> float:
    p, q = (logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True) for logits in (wanted, got))
    return float(np.mean(np.vecdot(np.exp(p), p - q)))


def cosine(wanted: Any, got: Any) -> float:
    return float(np.mean(1 - np.vecdot(wanted, got) / np.sqrt(np.vecdot(wanted, wanted) * np.vecdot(got, got))))


def error(wanted: Any, got: Any) -> float:
    return float(np.abs(wanted - got).max() / np.abs(wanted).max())


def least_seconds(session: onnxruntime.InferenceSession, feed: dict[str, Any]) -> float:
    """Of one turn. Its first run brings the weights back into the caches."""
    seconds = []
    for _ in range(RUNS_PER_TURN):
        start = time.perf_counter()
        session.run(None, feed)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def first_outputs(session: onnxruntime.InferenceSession, samples: Path) -> list[Any]:
    return [session.run(None, dict(np.load(path)))[0] for path in sorted(samples.iterdir())]


def main(workload: Path, path: Path, measure: str) -> None:
    onnxruntime.set_default_logger_severity(4)
    original, result = load(workload / "model.onnx"), load(path)
    if not (kept := workload / "outputs.npz").exists():
        np.savez(kept, *first_outputs(original, workload / "test"))
    pairs = zip(np.load(kept).values(), first_outputs(result, workload / "test"), strict=True)
    loss_of = {"kl": kl, "cosine": cosine, "error": error}[measure]
    timed = dict(np.load(workload / "timed.npz"))
    figures = {
        "bytes": sum(file.stat().st_size for file in path.parent.iterdir()) / (workload / "model.onnx").stat().st_size,
        "time": statistics.median(least_seconds(result, timed) / least_seconds(original, timed) for _ in range(TURNS)),
        "loss": statistics.fmean(loss_of(wanted.astype(float), got.astype(float)) for wanted, got in pairs),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
