"""The figures of the benchmark of speed, in Markdown."""

from __future__ import annotations

import statistics
from dataclasses import dataclass

from timing import SIMPLIFIERS, TOOLS, Result

HEAD = "| Model | Tool | Seconds | Without imports | In memory | Peak MiB | Nodes | Bytes | Result |\n" + "|---" * 9
TIMES = ["seconds", "seconds_without_imports", "seconds_in_memory"]


@dataclass
class Measure:
    """One of the times, of the fastest among some tools."""

    tools: list[str]
    time: str = "seconds"

    def on(self, results: list[Result]) -> float | None:
        finished = [result for result in results if result.verdict not in ("failed", "too slow")]
        return min((getattr(result, self.time) for result in finished if result.tool in self.tools), default=None)


OURS = Measure(["onnx-opt"])
RATIOS = {
    "The fastest simplifier's command over ours": (Measure(SIMPLIFIERS), OURS),
    "The same without its imports": (Measure(SIMPLIFIERS, "seconds_without_imports"), OURS),
    "Its call in memory over `compat.simplify`": (
        Measure(SIMPLIFIERS, "seconds_in_memory"),
        Measure(["compat"], "seconds_in_memory"),
    ),
    "ONNX Runtime's command over ours": (Measure(["onnxruntime"]), OURS),
    "Its call over our command": (Measure(["onnxruntime"], "seconds_without_imports"), OURS),
    "Its warm call over a warm `optimize`": (
        Measure(["onnxruntime-warm"], "seconds_without_imports"),
        Measure(["optimize-warm"], "seconds_without_imports"),
    ),
    "The earlier release over ours": (Measure(["earlier"]), OURS),
    "Ours over an empty C++ program": (OURS, Measure(["empty"])),
    "Ours over `cp`": (OURS, Measure(["cp"])),
    "The same, both with a sync": (Measure(["onnx-opt+sync"]), Measure(["cp+sync"])),
}


def print_row(result: Result) -> None:
    times = ["" if (seconds := getattr(result, time)) is None else f"{seconds:.4f}" for time in TIMES]
    figures = [*times, f"{result.mebibytes:.0f}", result.nodes or "", result.size or ""]
    name = result.model.replace("|", "\\|")
    print(f"| {name} | {result.tool} | {' | '.join(map(str, figures))} | {result.verdict} |", flush=True)


def print_means(table: list[list[Result]]) -> None:
    """All means are geometric."""
    for tool in TOOLS:
        results = [each for results in table for each in results if each.tool == tool and Measure([tool]).on([each])]
        if not results:
            continue
        means = Result(f"mean of {len(results)}", tool, 0, 0, verdict="")
        for field in [*TIMES, "mebibytes"]:
            if getattr(results[0], field) is not None:
                setattr(means, field, statistics.geometric_mean(getattr(each, field) for each in results))
        print_row(means)
    print()
    print_ratios(table)


def print_ratios(table: list[list[Result]]) -> None:
    for title, (above, below) in RATIOS.items():
        pairs = [(above.on(results), below.on(results)) for results in table]
        if ratios := [first / second for first, second in pairs if first and second]:
            spread = f" on {len(ratios)} models, from {min(ratios):.2f} to {max(ratios):.2f}" if ratios[1:] else ""
            print(f"- {title}: {statistics.geometric_mean(ratios):.2f}{spread}")


def print_each(table: list[list[Result]]) -> None:
    """For the synthetic models, which are named KIND-SIZE. Each is also set against the one before it of its kind."""
    last_of_kind: dict[str, list[Result]] = {}
    for results in table:
        print(f"\n{results[0].model}:")
        print_ratios([results])
        kind = results[0].model.split("-")[0]
        before = last_of_kind.get(kind, [])
        if (then := OURS.on(before)) and (now := OURS.on(results)):
            print(f"- Ours over ours on {before[0].model}: {now / then:.2f}")
        last_of_kind[kind] = results
