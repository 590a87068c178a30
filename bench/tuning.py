"""Sets the preset speed against the simplifiers and ONNX Runtime's own optimizer, and prints a table in Markdown.

./dev bench-speed [MODEL...]

Times are shares of the original's, on one thread of ONNX Runtime. It needs what bench-compression needs.
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from compression import folder_of
from environments import HERE, ONNX_OPT, WORK, python_with
from networks import NETWORKS

MODELS = [*NETWORKS, "resnet50", "vit", "distilbert", "whisper-encoder"]
TOOLS = ["speed", "onnxsim", "onnxslim", "onnxruntime"]


def measure(tool: str, folder: Path) -> dict[str, float]:
    """Empty if the tool fails."""
    result = WORK / "tuned" / "model.onnx"
    shutil.rmtree(result.parent, ignore_errors=True)
    result.parent.mkdir(parents=True)
    command: list[str | Path] = [python_with("peers"), HERE / "peer.py", tool, folder / "model.onnx", result]
    if tool == "speed":
        flags = ["--target=onnxruntime", "--pipeline=speed", "--threads=1", f"--samples={folder / 'calibration'}"]
        command = [ONNX_OPT, *flags, folder / "model.onnx", "-o", result]
    start = time.perf_counter()
    if subprocess.run(command, capture_output=True, check=False).returncode != 0:
        return {}
    seconds = time.perf_counter() - start
    printed = subprocess.check_output([python_with("peers"), HERE / "score.py", folder, result, "error"])
    return {"seconds": seconds, **json.loads(printed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS, help=", ".join(MODELS))
    models = parser.parse_args().models
    if unknown := set(models) - set(MODELS):
        parser.error(f"unknown model {min(unknown)}")
    print(f"| Model | {' | '.join(TOOLS)} | Our error | Our bytes | Seconds to tune |\n" + "|---" * 8 + "|")
    rows = []
    for model in models:
        rows.append(row := [measure(tool, folder_of(model)) for tool in TOOLS])
        times = " | ".join(f"{each['time']:.2f}" if each else "failed" for each in row)
        ours = "{loss:.0e} | {bytes:.2f} | {seconds:.0f}".format_map(row[0]) if row[0] else "| |"
        print(f"| {model} | {times} | {ours} |", flush=True)
    means = [statistics.geometric_mean(each.get("time", 1) for each in column) for column in zip(*rows, strict=True)]
    print(f"| Geometric mean | {' | '.join(f'{mean:.2f}' for mean in means)} | | | |")


if __name__ == "__main__":
    main()
