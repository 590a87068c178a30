"""Sets the preset chat against the builder of onnxruntime-genai, in that runtime, and prints a table in Markdown.

./dev bench-chat [REPOSITORY]

The text for the loss is from Debian's package fortunes, which must be installed.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from environments import HERE, ONNX_OPT, WORK, python_with

CONTEXTS, ROUNDS = (128, 2000), 3


def in_python(name: str, *arguments: object) -> None:
    subprocess.run([python_with(name), *map(str, arguments)], check=True, stdout=sys.stderr)


def prepare(repository: str, home: Path) -> None:
    if not (home / "test.npz").exists():
        in_python("optimum", HERE / "score_chat.py", "export", repository, home)
    if not (home / "builder/genai_config.json").exists():
        flags = ["-m", repository, "-o", home / "builder", "-c", home / "cache", "-p", "int4", "-e", "cpu"]
        options = ["--extra_options", "prune_lm_head=true", "hf_token=false"]
        in_python("genai", "-m", "onnxruntime_genai.models.builder", *flags, *options)


def measure(*arguments: object) -> dict[str, float]:
    """In a process of its own, whose peak memory is then the model's."""
    printed = subprocess.check_output([python_with("genai"), HERE / "score_chat.py", *map(str, arguments)])
    return dict(json.loads(printed.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    repository = parser.parse_args().repository
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    prepare(repository, home := WORK / "chat" / repository)
    ours, builder = home / "ours", home / "builder"
    flags = ["--target=genai", "--pipeline=chat", f"--runtime-python={python_with('genai')}"]
    start = time.perf_counter()
    subprocess.run([ONNX_OPT, home / "export", *flags, "-o", ours], check=True)
    print(f"The preset took {time.perf_counter() - start:.0f} s.\n")

    figures: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    for job, argument in [("loss", home / "test.npz"), *(("speed", context) for context in CONTEXTS * ROUNDS)]:
        for folder in (builder, ours):
            for name, figure in measure(job, folder, argument).items():
                figures[name][folder].append(figure)
    print("| | The builder | `chat` | Ratio |\n|---|--:|--:|--:|")
    for name, found in figures.items():
        ratio = statistics.median(own / other for own, other in zip(found[ours], found[builder], strict=True))
        cells = " | ".join(f"{statistics.median(found[folder]):.3g}" for folder in (builder, ours))
        print(f"| {name} | {cells} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
