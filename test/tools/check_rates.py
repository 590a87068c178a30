"""check_rates.py [--faults N] [--generated N] [MODEL...]: the false alarms and the misses of --check.

A false alarm is an exit status of 2 from `shrink --check` or `transformer --check`, on models whose results are known
to be right. For misses, each model gets up to N seeded faults of each kind, one at a time. It is then shrunk, so that
the fault lies among sound rewrites, and compared with the original. Each count stands beside that of a fixed tolerance.
"""

from __future__ import annotations

import argparse
import collections
import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from generate.chains import chain
from onnx import numpy_helper

MARGINS = {"default": [], "fixed": ["--rtol=1e-3"]}
WRONG_OPERATOR = {"Add": "Sub", "Mul": "Add", "Relu": "Identity", "Sigmoid": "Tanh", "Erf": "Tanh", "Sqrt": "Identity"}
Fault = Callable[[onnx.GraphProto, int], None]


def scale_weight(graph: onnx.GraphProto, index: int) -> None:
    weight = graph.initializer[index]
    array = numpy_helper.to_array(weight)
    weight.CopyFrom(numpy_helper.from_array(array * np.float32(1.05), weight.name))


def swap_operator(graph: onnx.GraphProto, index: int) -> None:
    graph.node[index].op_type = WRONG_OPERATOR[graph.node[index].op_type]


def places_for_faults(graph: onnx.GraphProto) -> dict[Fault, list[int]]:
    layers = {name for node in graph.node if node.op_type in ("MatMul", "Gemm", "Conv") for name in node.input[:2]}
    return {
        scale_weight: [
            index
            for index, weight in enumerate(graph.initializer)
            if weight.name in layers and weight.data_type == onnx.TensorProto.FLOAT
        ],
        swap_operator: [index for index, node in enumerate(graph.node) if node.op_type in WRONG_OPERATOR],
    }


def status_of(*arguments: str | Path) -> int:
    return subprocess.run(["onnx-opt", "--quiet", *arguments], capture_output=True, check=False).returncode


def faulty_results(path: Path, count: int, folder: Path) -> Iterator[tuple[str, int, Path]]:
    for fault, places in places_for_faults(onnx.load(path).graph).items():
        for place in random.Random(path.name).sample(places, min(count, len(places))):
            model = onnx.load(path)
            fault(model.graph, place)
            onnx.save(model, result := folder / "faulty.onnx")
            if status_of(result, "--pipeline=shrink", "-o", result) == 0:
                yield fault.__name__, place, result


def trials_of(path: Path, num_faults: int, folder: Path) -> Iterator[tuple[str, str, list[str | Path]]]:
    """The kind of each trial, what it is, and its arguments."""
    for preset in ("shrink", "transformer"):
        yield "sound", preset, [path, f"--pipeline={preset}", "--check", "-o", folder / "result.onnx"]
    if num_faults and status_of(path, f"--compare={path}") == 0:
        for kind, place, result in faulty_results(path, num_faults, folder):
            yield kind, f"{kind} {place}", [path, f"--compare={result}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--faults", type=int, default=2)
    parser.add_argument("--generated", type=int, default=0, help="add so many of the fuzzer's chains")
    arguments = parser.parse_args()
    tallies: dict[tuple[str, str], collections.Counter[int]] = collections.defaultdict(collections.Counter)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generated = [folder / f"chain-{seed}.onnx" for seed in range(arguments.generated)]
        for seed, path in enumerate(generated):
            onnx.save(chain(seed, False), path)
        for path in [*arguments.models, *generated]:
            for kind, title, command in trials_of(path, arguments.faults, folder):
                statuses = {margin: status_of(*command, *flags) for margin, flags in MARGINS.items()}
                for margin, status in statuses.items():
                    tallies[kind, margin][status] += 1
                if statuses["default"] != (0 if kind == "sound" else 2):
                    print(f"{path}: {title}: {statuses}", flush=True)
    for (kind, margin), tally in sorted(tallies.items()):
        print(f"{kind}, {margin} margin: {tally[0]} agree, {tally[2]} differ, {tally[1] + tally[3]} have no verdict")


if __name__ == "__main__":
    main()
