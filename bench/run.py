"""Runs onnx-opt and its peers side by side, and prints a table in Markdown. Needs only Python.

./dev bench                    the published models and the large synthetic ones
./dev bench minilm deep-10k    some of those; bench/recipes.py lists them
./dev bench FOLDER...          every .onnx file in folders of your own
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import recipes
import tables
from environments import HERE, ONNX_OPT, WORK, python_with
from timing import IN_PYTHON, SYNCING, TOOLS, Result, Timer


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


def group_of(name: str) -> str:
    """Means are taken over the models of a group."""
    if Path(name).stem in recipes.SYNTHETIC:
        return "synthetic"
    return "published" if name in recipes.RECIPES else name


def tools_for(source: Path, options: argparse.Namespace) -> list[str]:
    """The peers would take hours on the larger synthetic models."""
    tools = ["cp", "onnx-opt", *(["earlier"] if options.earlier else [])]
    if source.stem not in recipes.SYNTHETIC:
        tools += IN_PYTHON
    elif source.stem.startswith("weights"):
        tools += SYNCING
    elif source.stem == "one-node":
        tools += ["empty"]
    return list(options.tools or tools)


def judge(result: Result, source: Path, target: Path, compares: bool) -> None:
    report = WORK / "report.json"
    command: list[str | Path] = [ONNX_OPT, f"--report={report}", "--quiet"]
    command += [source, f"--compare={target}"] if compares else [target, "--info"]
    status = subprocess.run(command, capture_output=True, check=False).returncode
    if after := json.loads(report.read_text())["after"]:
        result.nodes, result.size = after["nodes"] - after["ops"].get("Constant", 0), after["bytes"]
    result.verdict = {0: "right" if compares else "not run", 3: "undecided"}.get(status, "wrong")


def measure(source: Path, options: argparse.Namespace) -> list[Result]:
    """The tools take turns, so that a busy disk slows them alike. The median of each time counts."""
    timer, target = Timer(options.timeout, options.earlier), WORK / "out" / source.name
    timer.run("cp", source, target)  # Brings the input into the cache.
    runs: dict[str, list[Result]] = {tool: [] for tool in tools_for(source, options)}
    for turn in range(options.runs):
        for tool, results in runs.items():
            if turn > 0 and results[0].verdict in ("failed", "too slow"):
                continue
            results.append(result := timer.run(tool, source, target))
            if turn == 0 and result.verdict == "done" and tool not in ("empty", *SYNCING):
                is_checked = tool != "cp" and source.stem not in recipes.SYNTHETIC and not options.no_check
                judge(result, source, target, compares=is_checked)
    for results in runs.values():
        for time in tables.TIMES:
            if known := [getattr(result, time) for result in results if getattr(result, time) is not None]:
                setattr(results[0], time, statistics.median(known))
    return [results[0] for results in runs.values()]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(recipes.RECIPES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, help="by default those that suit each model")
    parser.add_argument("--earlier", type=lambda path: Path(path).resolve(), help="an older onnx-opt, to time as well")
    parser.add_argument("--runs", type=int, default=5, help="of each tool")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one run")
    parser.add_argument("--no-check", action="store_true", help="do not run the results; synthetic ones never are")
    parser.add_argument("--json", type=Path, help="also write all figures there")
    options = parser.parse_args()
    if "earlier" in (options.tools or []) and not options.earlier:
        parser.error("the tool 'earlier' needs --earlier")
    return options


def main() -> None:
    options = parse_options()
    WORK.mkdir(parents=True, exist_ok=True)
    groups: dict[str, list[Path]] = {}
    for name in options.models:
        groups.setdefault(group_of(name), []).extend(paths_of(name))
    figures = []
    for group, sources in groups.items():
        print(f"\n## {group}\n\n{tables.HEAD}|")
        table = []
        for source in sources:
            table.append(measure(source, options))
            for result in table[-1]:
                tables.print_row(result)
                figures.append(asdict(result))
        if group == "synthetic":
            tables.print_each(table)
        else:
            tables.print_means(table)
    shutil.rmtree(WORK / "out")
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
