"""fuzz.py FOLDER FIRST COUNT [TRIAL...]: runs each pipeline on the generated models with those seeds.

Even seeds are chains of random steps, and odd seeds are variants of ONNX's node tests. trials.py says what is asked of
each pipeline. Models that fail stay in FOLDER, each with its pickled inputs.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import multiprocessing
import pickle
import random
import resource
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import agree
import numpy as np
import onnx
from generate.chains import chain
from generate.node_tests import tests_by_operator, variant
from onnx import TensorProto
from original import Original, Unusable
from server import Refused, Server
from trials import REFUSING, TRIALS

PATIENCE = 60
MAX_BYTES = 3 << 30
# An attempt that the runtime has died of before the original had run.
Deadly = set[tuple[int, bool, int]]


@dataclass
class Outcome:
    seed: int
    trial: str
    rewrites: dict[str, int] = field(default_factory=dict)
    excuses: set[str] = field(default_factory=set)
    is_refused: bool = False
    failure: str = ""


def has_no_one_result(model: onnx.ModelProto, feed: dict[str, np.ndarray]) -> bool:
    """Whether the specification lets engines differ."""
    arrays = [*feed.values(), *map(onnx.numpy_helper.to_array, model.graph.initializer)]
    is_finite = all(np.isfinite(data).all() for data in arrays if data.dtype.kind == "f")
    for node in model.graph.node:
        types = [each.i for each in node.attribute if each.name == "output_datatype"]
        truncates_window = any(each not in (TensorProto.FLOAT, TensorProto.DOUBLE) for each in types)
        needs_finite = node.op_type in ("DynamicQuantizeLinear", "Resize", "Upsample")
        is_random = node.op_type.startswith(("Random", "Bernoulli", "Dropout"))
        if is_random or truncates_window or (needs_finite and not is_finite):
            return True
    return False


def candidate(seed: int, one_sample: bool, attempt: int) -> Original:
    rng = random.Random(f"{seed} {attempt}")
    if seed % 2 == 0:
        model = chain(rng.getrandbits(32), one_sample)
        is_dynamic = any(dim.dim_param for each in model.graph.input for dim in each.type.tensor_type.shape.dim)
        return Original(model, [agree.feed(model, run) for run in range(len(agree.SIZES) if is_dynamic else 3)])
    model, feed = variant(rng, one_sample)
    if has_no_one_result(model, feed):
        raise Unusable
    rolled = [{name: np.roll(data, shift) for name, data in feed.items()} for shift in (1, 2) if one_sample]
    return Original(model, [feed, *rolled])


def first_usable(seed: int, one_sample: bool, deadly: Deadly, pipe: Connection) -> Original:
    attempt = 0
    while True:
        if (seed, one_sample, attempt) not in deadly:
            pipe.send((seed, one_sample, attempt))
            with contextlib.suppress(Unusable):
                return candidate(seed, one_sample, attempt)
        attempt += 1


def work(folder: Path, jobs: list[tuple[int, str]], deadly: Deadly, pipe: Connection) -> None:
    """Says what it is about to do, so that a death can be laid at the door of the original or of the result."""
    server = Server(folder / f"model-{jobs[0][0]}.onnx")
    # A variant may ask the runtime for a huge tensor.
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    originals: dict[tuple[int, bool], Original] = {}
    for seed, trial in jobs:
        key = seed, trial == "batch"
        if key not in originals:
            originals = {key: first_usable(*key, deadly, pipe)}
        original, outcome = originals[key], Outcome(seed, trial)
        original.excuses = outcome.excuses
        pipe.send(None)
        try:
            outcome.rewrites = TRIALS[trial](original, server, random.Random(seed))
        except Refused as error:
            outcome.is_refused = True
            if trial not in REFUSING or "is faulty" in str(error) or "is broken" in str(error):
                outcome.failure = f"refused: {error}"
        except Exception as error:  # The engines' errors share no base class.
            outcome.failure = f"{original.model.graph.name}: {' '.join(str(error).split())[:400] or repr(error)}"
        if outcome.failure:
            onnx.save(original.model, folder / f"{seed}-{trial}.onnx")
            (folder / f"{seed}-{trial}.inputs").write_bytes(pickle.dumps([each.feed for each in original.samples]))
        pipe.send(outcome)


def outcomes(folder: Path, jobs: list[tuple[int, str]]) -> Iterator[Outcome]:
    """Works in a child process, since odd models can crash the runtime."""
    deadly: Deadly = set()
    done = 0
    while done < len(jobs):
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=work, args=(folder, jobs[done:], deadly, theirs))
        child.start()
        theirs.close()
        last = None
        with contextlib.suppress(EOFError):
            while ours.poll(PATIENCE):
                if isinstance(last := ours.recv(), Outcome):
                    done += 1
                    yield last
        child.kill()
        child.join()
        if isinstance(last, tuple):
            deadly.add(last)
        elif last is None:
            yield Outcome(*jobs[done], failure="a crash or a hang")
            done += 1


def main(folder: Path, first: int, count: int, trials: list[str]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    tests_by_operator()
    tallies: dict[str, collections.Counter[str]] = {trial: collections.Counter() for trial in trials}
    fired: collections.Counter[str] = collections.Counter()
    for outcome in outcomes(folder, list(itertools.product(range(first, first + count), trials))):
        fired.update(outcome.rewrites)
        counts = {"changed": bool(outcome.rewrites), "refused": outcome.is_refused, "failed": bool(outcome.failure)}
        tallies[outcome.trial].update([*(name for name, holds in counts.items() if holds), *outcome.excuses])
        if outcome.failure:
            print(f"seed {outcome.seed}, {outcome.trial}: {outcome.failure}", flush=True)
    for trial, tally in tallies.items():
        print(f"{trial}: {count} models; {dict(sorted(tally.items()))}")
    print(f"{len(fired)} kinds of rewrite: {dict(fired)}")
    return int(any(tally["failed"] or tally["changed"] < count // 10 for tally in tallies.values()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:] or list(TRIALS)))
