"""The tools of the benchmark of speed, and one timed run of each."""

from __future__ import annotations

import functools
import os
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from environments import HERE, ONNX_OPT, WORK, python_with, python_with_our_wheel

SIMPLIFIERS = ["onnxsim", "onnxslim", "onnxscript"]
# "compat" is our stand-in for onnxsim.simplify.
IN_PYTHON = ["compat", *SIMPLIFIERS, "onnxruntime", "optimize-warm", "onnxruntime-warm"]
# onnx-opt syncs its output only where that takes the place of a file.
SYNCING = ["cp+sync", "onnx-opt+sync"]
TOOLS = ["empty", "cp", "onnx-opt", "earlier", *SYNCING, *IN_PYTHON]

Command = list[str | Path]


@dataclass
class Result:
    model: str
    tool: str
    seconds: float
    mebibytes: float
    seconds_without_imports: float | None = None
    seconds_in_memory: float | None = None
    """Of the call on a model that is loaded already."""
    nodes: int | None = None
    size: int | None = None
    verdict: str = "failed"


@functools.cache
def empty_program() -> Path:
    subprocess.run(["c++", "-O2", "-x", "c++", "-", "-o", WORK / "empty"], input=b"int main() {}", check=True)
    return WORK / "empty"


def files_of(model: Path) -> list[Path]:
    names = (model.name, f"{model.name}.data", f"{model.name}_data", f"{model.stem}.data")
    return [path for name in names if (path := model.with_name(name)).exists()]


@dataclass
class Timer:
    limit: float
    """Seconds after which a run is ended."""
    earlier: Path | None
    """The onnx-opt of an earlier release."""

    def command_of(self, tool: str, source: Path, target: Path) -> Command:
        if tool == "empty":
            return [empty_program()]
        if tool == "cp":
            return ["cp", *files_of(source), target.parent]
        if tool == "cp+sync":
            return ["sh", "-c", 'cp "$@" . && sync ./*', "sh", *files_of(source)]
        if tool in IN_PYTHON:
            python = python_with_our_wheel() if tool in ("compat", "optimize-warm") else python_with("peers")
            return [python, HERE / "peer.py", tool, source, target]
        program = self.earlier if self.earlier and tool == "earlier" else ONNX_OPT
        return [program, "--pipeline=shrink", "--quiet", source, "-o", target]

    def run(self, tool: str, source: Path, target: Path) -> Result:
        command = self.command_of(tool, source, target)
        shutil.rmtree(target.parent, ignore_errors=True)
        target.parent.mkdir(parents=True)
        if tool == "onnx-opt+sync":
            target.touch()
        with (log := WORK / "log.txt").open("w") as out:
            # What the last run has left to the kernel must not slow this one.
            os.sync()
            signal.signal(signal.SIGALRM, lambda *_: os.kill(process.pid, signal.SIGKILL))
            signal.setitimer(signal.ITIMER_REAL, self.limit)
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=out, stderr=subprocess.STDOUT, cwd=target.parent)
            _, status, usage = os.wait4(process.pid, 0)
            result = Result(source.stem, tool, time.perf_counter() - start, usage.ru_maxrss / 1024)
            signal.setitimer(signal.ITIMER_REAL, 0)
        if status == 0:
            result.verdict = "done"
            if tool in IN_PYTHON:
                result.seconds_without_imports, *in_memory = map(float, log.read_text().splitlines()[-1].split())
                result.seconds_in_memory = in_memory[0] if in_memory else None
        elif result.seconds >= self.limit:
            result.verdict = "too slow"
        return result
