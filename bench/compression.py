"""Compresses eight published models with each preset and with its peers, and prints tables in Markdown.

./dev bench-compression                        all of it
./dev bench-compression minilm --tools w4 ort-4bit

The inputs are made from Debian's packages fortunes, opencv-doc and espeak-ng, which must be installed.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from environments import HERE, ONNX_OPT, WORK, python_with
from workloads import WORKLOADS

# Each of ours, with a peer. "npu" is int8 for QNN, with activations of 16 bits.
ON_WEIGHTS = [("dynamic-int8", "ort-dynamic"), ("w8", "ort-8bit"), ("w4", "ort-4bit")]
STATIC = [("int8", "ort-static"), ("int8", "nncf-static"), ("npu", "ort-qnn")]
PAIRS_OF = {"resnet50": ON_WEIGHTS + STATIC, "mobilenetv3": STATIC, "efficientnet": STATIC}
# The preset compress, with each goal; and slow peers.
ON_REQUEST = ["size", "speed", "onnxsim-smooth", "onnxsim-gptq"]
BUDGETS = {"kl": "--max-kl=0.01", "cosine": "--min-cosine=0.99"}
FIGURES = ["bytes", "time", "loss"]


@dataclass
class Row:
    model: str
    tool: str
    seconds: float
    mebibytes: float
    figures: dict[str, float]
    """Empty if the tool failed."""


def tools_in(pairs: list[tuple[str, str]]) -> list[str]:
    return list(dict.fromkeys(tool for pair in pairs for tool in pair))


def folder_of(model: str) -> Path:
    if not (folder := WORK / "workloads" / model).exists():
        shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
        script = HERE / ("workloads.py" if model in WORKLOADS else "networks.py")
        subprocess.run([python_with("optimum"), script, model, partial], check=True, stdout=sys.stderr)
        partial.rename(folder)
    return folder


def command_of(tool: str, model: str, result: Path, uses_samples: bool) -> list[str | Path]:
    folder = folder_of(model)
    flags = ["--target=onnxruntime"]
    if tool == "npu":
        flags = ["--target=qnn", "--input-shape=pixel_values:1,3,224,224"]
        flags += ["--pipeline=int8", "--set=quantize.activations=uint16"]
    elif tool in dict(ON_WEIGHTS + STATIC):
        flags += [f"--pipeline={tool}"]
    elif tool in ("size", "speed"):
        flags += ["--pipeline=compress", f"--set=compress.goal={tool}", BUDGETS[WORKLOADS[model].loss]]
    else:
        python = python_with("nncf" if tool == "nncf-static" else "peers")
        return [python, HERE / "peer_quantizers.py", tool, folder, result]
    flags += [f"--samples={folder / 'calibration'}"] if uses_samples else []
    return [ONNX_OPT, *flags, folder / "model.onnx", "-o", result]


def measure(tool: str, model: str, uses_samples: bool) -> Row:
    result = WORK / "compressed" / "model.onnx"
    shutil.rmtree(result.parent, ignore_errors=True)
    result.parent.mkdir(parents=True)
    command = command_of(tool, model, result, uses_samples)
    with (WORK / "log.txt").open("w") as log:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log, cwd=result.parent).pid, 0)
    row = Row(model, tool, time.perf_counter() - start, usage.ru_maxrss / 1024, {})
    if status == 0:
        scoring: list[str | Path] = [
            python_with("peers"),
            HERE / "score.py",
            folder_of(model),
            result,
            WORKLOADS[model].loss,
        ]
        row.figures = json.loads(subprocess.run(scoring, stdout=subprocess.PIPE, check=False).stdout or "{}")
    return row


def print_ratios(rows: list[Row]) -> None:
    """A peer that leaves a model's bytes nearly as they were has not compressed it, so that pair is left out."""
    print("\n| Preset | Over | Models | Bytes | Time | Loss |\n" + "|---" * 6 + "|")
    figures = {(row.model, row.tool): row.figures for row in rows if row.figures and row.figures["bytes"] < 0.9}
    for preset, peer in ON_WEIGHTS + STATIC:
        pairs = [
            (figures[model, preset], figures[model, peer])
            for model, tool in figures
            if tool == preset and (model, peer) in figures
        ]
        if pairs:
            means = [statistics.geometric_mean(ours[name] / theirs[name] for ours, theirs in pairs) for name in FIGURES]
            print(f"| {preset} | {peer} | {len(pairs)} | {' | '.join(f'{mean:.2f}' for mean in means)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument(
        "--tools",
        nargs="+",
        choices=tools_in(ON_WEIGHTS + STATIC) + ON_REQUEST,
        help="by default the presets and their peers, the static ones on the convolutional networks only",
    )
    parser.add_argument("--no-samples", action="store_true", help="run the presets without samples")
    parser.add_argument("--json", type=Path, help="also write all figures there")
    options = parser.parse_args()
    if unknown := set(options.models) - set(WORKLOADS):
        parser.error(f"unknown model {min(unknown)}")
    print("| Model | Tool | Bytes | Time | Loss | Seconds | Peak MiB |\n" + "|---" * 7 + "|")
    rows = []
    for model in options.models:
        pairs = [pair for pair in PAIRS_OF.get(model, ON_WEIGHTS) if not (options.no_samples and pair in STATIC)]
        for tool in options.tools or tools_in(pairs):
            rows.append(row := measure(tool, model, not options.no_samples))
            cells = "{bytes:.3f} | {time:.2f} | {loss:.2g}".format_map(row.figures) if row.figures else "failed | |"
            print(f"| {model} | {tool} | {cells} | {row.seconds:.2f} | {row.mebibytes:.0f} |", flush=True)
    print_ratios(rows)
    if options.json:
        options.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))


if __name__ == "__main__":
    main()
