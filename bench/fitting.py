"""Tries eight published models in other runtimes, as exported and after --target, and prints a table in Markdown.

./dev bench-targets [MODEL...] [--targets NAME...]

A model works if its outputs on a real input agree with the export's in ONNX Runtime.
This needs what bench-compression needs.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from compression import folder_of
from environments import HERE, ONNX_OPT, WORK
from workloads import WORKLOADS

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.path.append(str(HERE.parent / "tools/targets"))

import numpy as np
import onnxruntime
from runtimes import RUNTIMES, Array, Feed, Runtime

COLUMNS = ["As exported", "With `--target`", "With `--input-shape` too"]


def fitted(model: Path, target: str, *flags: str) -> Path | None:
    shutil.rmtree(folder := WORK / "fitted", ignore_errors=True)
    folder.mkdir()
    command: list[str | Path] = [ONNX_OPT, model, "--pipeline=shrink", f"--target={target}", *flags, "-o", "model.onnx"]
    done = subprocess.run(
        [*command, f"--runtime-python={sys.executable}"], cwd=folder, capture_output=True, check=False
    )
    return folder / "model.onnx" if done.returncode == 0 else None


def verdicts(model: Path, target: str, feed: Feed, expected: list[Array]) -> list[str]:
    """One for each column. "Refused" is an error of onnx-opt; any other failure is the runtime's."""

    def verdict(path: Path | None) -> str:
        if not path:
            return "refused"
        return Runtime(target).failure(path, feed, expected).partition(":")[0] or "works"

    shapes = [f"--input-shape={name}:{','.join(map(str, array.shape))}" for name, array in feed.items()]
    return [verdict(model), verdict(fitted(model, target)), verdict(fitted(model, target, *shapes))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--targets", nargs="+", choices=RUNTIMES, default=["opencv", "openvino", "tract", "mnn"])
    options = parser.parse_args()
    if unknown := set(options.models) - set(WORKLOADS):
        parser.error(f"unknown model {min(unknown)}")
    print(f"| Model | Runtime | {' | '.join(COLUMNS)} |\n" + "|---" * 5 + "|")
    rows = []
    for name in options.models:
        model, feed = folder_of(name) / "model.onnx", dict(np.load(folder_of(name) / "timed.npz"))
        expected = onnxruntime.InferenceSession(model).run(None, feed)
        for target in options.targets:
            rows.append(row := verdicts(model, target, feed, expected))
            print(f"| {name} | {target} | {' | '.join(row)} |", flush=True)
    counts = [str(column.count("works")) for column in zip(*rows, strict=True)]
    print(f"| Work, of {len(rows)} | | {' | '.join(counts)} |")


if __name__ == "__main__":
    main()
