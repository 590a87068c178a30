"""Runs onnx-opt and its peers side by side, and prints a table in Markdown. Needs only Python.

./dev bench                    the published models and the large synthetic ones
./dev bench minilm deep-10k    some of those; bench/recipes.py lists them
./dev bench FOLDER...          every .onnx file in folders of your own
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import recipes
from environments import HERE, ONNX_OPT, WORK, python_with

SIMPLIFIERS = ["onnxsim", "onnxslim", "onnxscript"]
TOOLS = ["cp", "onnx-opt", *SIMPLIFIERS, "onnxruntime"]


@dataclass
class Result:
    model: str
    tool: str
    seconds: float
    mebibytes: float
    seconds_without_imports: float | None = None
    nodes: int | None = None
    size: int | None = None
    verdict: str = "failed"


def paths_of(name: str) -> list[Path]:
    if name not in recipes.RECIPES:
        found = sorted(Path(name).glob("*.onnx")) if Path(name).is_dir() else [Path(name)]
        if not found or not found[0].is_file():
            sys.exit(f"bench: {name} is no model or folder of models, and none of {', '.join(recipes.RECIPES)}")
        return [path.resolve() for path in found]
    if not (path := WORK / "models" / f"{name}.onnx").exists():
        python = python_with("torch" if name in recipes.EXPORTED else "peers")
        subprocess.run([python, HERE / "recipes.py", name, path], check=True, stdout=sys.stderr)
    return [path]


def command_of(tool: str, source: Path, target: Path) -> list[str | Path]:
    if tool == "cp":
        return ["cp", *(path for path in source.parent.iterdir() if is_part_of(path, source)), target.parent]
    if tool == "onnx-opt":
        return [ONNX_OPT, "--pipeline=shrink", "--quiet", source, "-o", target]
    return [python_with("peers"), HERE / "peer.py", tool, source, target]


def is_part_of(path: Path, model: Path) -> bool:
    return path.name in (model.name, f"{model.name}.data", f"{model.name}_data", f"{model.stem}.data")


def run_once(tool: str, source: Path, target: Path, limit: float) -> Result:
    command = command_of(tool, source, target)
    shutil.rmtree(target.parent, ignore_errors=True)
    target.parent.mkdir(parents=True)
    with (log := WORK / "log.txt").open("w") as out:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.STDOUT, cwd=target.parent)
        (timer := threading.Timer(limit, os.kill, (process.pid, signal.SIGKILL))).start()
        _, status, usage = os.wait4(process.pid, 0)
        result = Result(source.stem, tool, time.perf_counter() - start, usage.ru_maxrss / 1024)
        timer.cancel()
    if status == 0:
        result.verdict = "done"
        last_words = log.read_text().split()[-1:] if tool not in ("cp", "onnx-opt") else []
        result.seconds_without_imports = float(last_words[0]) if last_words else None
    elif result.seconds >= limit:
        result.verdict = "too slow"
    return result


def judge(result: Result, source: Path, target: Path, compares: bool) -> None:
    report = WORK / "report.json"
    command: list[str | Path] = [ONNX_OPT, f"--report={report}", "--quiet"]
    command += [source, f"--compare={target}"] if compares else [target, "--info"]
    status = subprocess.run(command, capture_output=True, check=False).returncode
    if after := json.loads(report.read_text())["after"]:
        result.nodes, result.size = after["nodes"] - after["ops"].get("Constant", 0), after["bytes"]
    result.verdict = {0: "right" if compares else "not run", 3: "undecided"}.get(status, "wrong")


def measure(source: Path, tools: list[str], options: argparse.Namespace) -> list[Result]:
    """The quick tools take turns, so that a busy disk slows them alike. The median run of each counts."""
    target = WORK / "out" / source.name
    run_once("cp", source, target, options.timeout)  # Brings the input into the cache.
    runs: dict[str, list[Result]] = {tool: [] for tool in tools}
    results = []
    for turn in range(options.runs):
        for tool in tools if turn == 0 else [tool for tool in tools if tool in ("cp", "onnx-opt")]:
            runs[tool].append(result := run_once(tool, source, target, options.timeout))
            if turn == 0 and result.verdict == "done":
                judge(result, source, target, compares=tool != "cp" and not options.no_check)
    for each in runs.values():
        each[0].seconds = statistics.median(run.seconds for run in each)
        results.append(each[0])
    return results


def print_row(result: Result) -> None:
    inner = "" if result.seconds_without_imports is None else f"{result.seconds_without_imports:.3f}"
    name = result.model.replace("|", "\\|")
    figures = [f"{result.seconds:.3f}", inner, f"{result.mebibytes:.0f}", result.nodes or "", result.size or ""]
    print(f"| {name} | {result.tool} | {' | '.join(map(str, figures))} | {result.verdict} |", flush=True)


def print_ratios(table: list[list[Result]]) -> None:
    for title, tools, field in [
        ("the fastest simplifier", SIMPLIFIERS, "seconds"),
        ("the same without its imports", SIMPLIFIERS, "seconds_without_imports"),
        ("ONNX Runtime's basic level", ["onnxruntime"], "seconds"),
        ("the same without its imports", ["onnxruntime"], "seconds_without_imports"),
        ("cp", ["cp"], "seconds"),
    ]:
        ratios = []
        for results in table:
            finished = [result for result in results if result.verdict not in ("failed", "too slow")]
            ours = [result.seconds for result in finished if result.tool == "onnx-opt"]
            if ours and (theirs := [getattr(result, field) for result in finished if result.tool in tools]):
                ratios.append(min(theirs) / ours[0])
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"- Time of {title} over ours, on {len(ratios)} models: mean {mean:.2f}, least {min(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(recipes.RECIPES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, help="by default all, but no peers on synthetic models")
    parser.add_argument("--runs", type=int, default=5, help="of onnx-opt and cp; a peer runs once")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one run")
    parser.add_argument("--no-check", action="store_true", help="do not run the results")
    parser.add_argument("--json", type=Path, help="also write all figures there")
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    sources = [(path, name in recipes.SYNTHETIC) for name in options.models for path in paths_of(name)]
    print("| Model | Tool | Seconds | Without imports | Peak MiB | Nodes | Bytes | Result |\n" + "|---" * 8 + "|")
    table = []
    for source, is_synthetic in sources:
        table.append(measure(source, options.tools or TOOLS[: 2 if is_synthetic else None], options))
        for result in table[-1]:
            print_row(result)
    print()
    print_ratios(table)
    shutil.rmtree(WORK / "out")
    if options.json:
        options.json.write_text(json.dumps([asdict(result) for results in table for result in results], indent=1))


if __name__ == "__main__":
    main()
