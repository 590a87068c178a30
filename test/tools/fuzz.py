"""fuzz.py FOLDER FIRST COUNT [LIMIT]: shrinks the generated models with those seeds, and compares the results.

A result must also keep the size promise and come out of a second run unchanged. Models that fail stay in FOLDER. The
run ends early after LIMIT failures.
"""

from __future__ import annotations

import collections
import json
import multiprocessing
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import agree
import generate
import onnx

PATIENCE = 60


@dataclass
class Trial:
    seed: int
    fired: dict[str, int] = field(default_factory=dict)
    compared: bool = False
    excused: bool = False
    failure: str = ""


def shrink(server: subprocess.Popen[str], path: Path) -> dict[str, int]:
    """Returns how often each rewrite was made."""
    assert server.stdin and server.stdout
    print(path, file=server.stdin, flush=True)
    answer = json.loads(server.stdout.readline() or '"shrink crashed"')
    assert isinstance(answer, dict), answer
    return answer


def work(path: Path, seeds: range, pipe: Connection) -> None:
    """Sends each trial twice, so that a death can be laid at the door of shrink or of the runtime."""
    server = subprocess.Popen(["shrink-many"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    for seed in seeds:
        trial, model = Trial(seed), generate.generate(seed)
        onnx.save(model, path)
        try:
            trial.fired = shrink(server, path)
            shrunk = onnx.load(path)
            assert not (more := shrink(server, path)), f"a second run made {more}"
            pipe.send((trial, False))
            trial.excused = agree.assert_agree(model, shrunk, excuse=True) > 0
            trial.compared = True
            del shrunk.graph.value_info[:]
            assert shrunk.ByteSize() <= 1.1 * model.ByteSize() + 1024, "the model grew"
        except agree.OriginalDoesNotRun:
            pass
        except Exception as error:  # The runtime's errors share no base class.
            trial.failure = " ".join(str(error).split())[:240]
        pipe.send((trial, True))
        if server.poll() is not None:
            return


def trials(path: Path, seeds: range) -> Iterator[Trial]:
    """Works in a child process, since empty tensors can crash the runtime."""
    while seeds:
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=work, args=(path, seeds, theirs))
        child.start()
        theirs.close()
        unfinished = None
        try:
            while ours.poll(PATIENCE):
                unfinished, is_whole = ours.recv()
                if is_whole:
                    yield unfinished
                    seeds, unfinished = seeds[1:], None
            unfinished = unfinished or Trial(seeds[0], failure="shrink hangs")
        except EOFError:
            if child.join() or (child.exitcode and not unfinished):  # type: ignore[func-returns-value]
                raise RuntimeError(f"the harness died at seed {seeds[0]}") from None
        finally:
            child.kill()
        if unfinished:
            yield unfinished
            seeds = seeds[1:]


def main(folder: Path, first: int, count: int, limit: int = sys.maxsize) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    fired: collections.Counter[str] = collections.Counter()
    tried = compared = failures = 0
    for trial in trials(folder / f"model-{first}.onnx", range(first, first + count)):
        tried, compared = tried + 1, compared + trial.compared
        fired.update(trial.fired)
        if trial.excused:
            print(f"excused {trial.seed}: the original does not follow the specification there", flush=True)
        if trial.failure:
            onnx.save(generate.generate(trial.seed), folder / f"{trial.seed}.onnx")
            print(f"seed {trial.seed}: {trial.failure}", flush=True)
            if (failures := failures + 1) == limit:
                break
    print(f"{tried} models, {compared} compared, {failures} failed; {len(fired)} kinds of rewrite: {dict(fired)}")
    return 1 if failures or compared < 0.8 * tried else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
