"""fuzz.py FOLDER FIRST COUNT: shrinks the generated models with those seeds and compares each with its original.

A result must also keep the size promise and come out of a second run unchanged. Models that fail stay in FOLDER.
"""

from __future__ import annotations

import collections
import os
import subprocess
import sys
from pathlib import Path

import agree
import generate
import onnx


def shrink(source: Path, result: Path) -> collections.Counter[str]:
    """Returns how often each rewrite was made."""
    command = ["onnx-opt", "--pipeline=shrink", "--verify-each", "--quiet", "--stats", str(source), "-o", str(result)]
    run = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert run.returncode == 0, f"exit status {run.returncode}: {run.stderr}"
    rows = [line.split() for line in run.stderr.splitlines()]
    return collections.Counter({row[1]: int(row[0]) for row in rows if len(row) == 2})


def compare_apart(original: onnx.ModelProto, result: onnx.ModelProto, log: Path) -> bool:
    """Compares in a child process, since empty tensors can crash the runtime. False if nothing could be compared."""
    if (child := os.fork()) == 0:
        try:
            agree.assert_agree(original, result)
        except agree.OriginalDoesNotRun:
            os._exit(2)
        except Exception as error:  # Reported by the parent.
            log.write_text(str(error))
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status != 1, log.read_text()
    return status == 0


def main(folder: Path, first: int, count: int) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    source, result, again = (folder / f"{name}-{first}.onnx" for name in ("source", "result", "again"))
    fired: collections.Counter[str] = collections.Counter()
    compared = failures = 0
    for seed in range(first, first + count):
        model = generate.generate(seed)
        onnx.save(model, source)
        try:
            fired += shrink(source, result)
            shrunk = onnx.load(result)
            compared += compare_apart(model, shrunk, folder / f"log-{first}.txt")
            assert not (more := shrink(result, again)), f"a second run made {dict(more)}"
            del shrunk.graph.value_info[:]
            assert shrunk.ByteSize() <= 1.1 * model.ByteSize() + 1024, "the model grew"
        except (AssertionError, subprocess.TimeoutExpired) as error:
            failures += 1
            source.rename(folder / f"{seed}.onnx")
            print(f"seed {seed}: {' '.join(str(error).split())[:240]}", flush=True)
    print(f"{count} models, {compared} compared, {failures} failed; {len(fired)} kinds of rewrite: {dict(fired)}")
    return 1 if failures or compared < 0.8 * count else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
