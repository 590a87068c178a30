"""Runs a probe in the worker that onnx-opt itself uses for a runtime."""

from __future__ import annotations

import multiprocessing
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, TypeVar

WORKER = Path(__file__).resolve().parents[2] / "lib/Worker/python"
sys.path.append(str(WORKER))

import numpy as np  # noqa: E402
import onnx  # noqa: E402
from backends import BACKENDS  # noqa: E402
from numpy.typing import NDArray  # noqa: E402
from wire import VERSION, Channel, Command, Mode, Status  # noqa: E402

Array = NDArray[Any]
Feed = dict[str, Array]
Result = TypeVar("Result")

RUNTIMES = list(BACKENDS)
SECONDS_TO_HANG = 30
WRONG_VALUES = "gives wrong values"
LEFT_TO_CPU = "leaves to the CPU"
WRAPPER = "wrapper"
"""The start of the name of a node that only brings a probe its operands, and may run on the CPU."""


def agree(expected: Array, actual: Array) -> bool:
    """Loose enough for float16 and for the approximations that runtimes make. Some give a scalar as a vector."""
    if np.atleast_1d(expected).shape != np.atleast_1d(actual).shape:
        return False
    wanted, given = expected.astype(np.float64), actual.astype(np.float64)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return bool(np.allclose(given, wanted, rtol=5e-3, atol=1e-5 + 3e-3 * largest, equal_nan=True))


def silence() -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)


class Isolated:
    """Calls functions in another process, which is started again after a crash."""

    def __init__(self) -> None:
        self.worker: ProcessPoolExecutor | None = None

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result | None:
        if not self.worker:
            self.worker = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence)
        try:
            return self.worker.submit(function, *arguments).result()
        except BrokenProcessPool:
            self.worker = None
            return None


class Refused(Exception):
    pass


class Runtime:
    def __init__(self, name: str, python: str = sys.executable) -> None:
        self.name, self.python, self.title = name, python, BACKENDS[name].title
        self.is_accelerator = BACKENDS[name].is_accelerator
        self.start()

    def __del__(self) -> None:
        self.stop()

    def start(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [self.python, "-B", str(WORKER / "worker.py"), self.name, ""]
            self.process = subprocess.Popen(command, stdin=theirs.fileno())
            ours.settimeout(SECONDS_TO_HANG)
            self.channel = Channel(ours.makefile("rwb"))
        self.channel.write(Command.HELLO, VERSION)
        self.channel.read_integer()
        self.read_status()
        _, self.version, _ = self.channel.read_text(), self.channel.read_text(), self.channel.read_integer()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def read_status(self) -> None:
        if self.channel.read_integer() != Status.DONE:
            raise Refused(f"refuses it: {self.channel.read_text()}")

    def load(self, path: Path, feed: Feed) -> None:
        graph = onnx.load(path, load_external_data=False).graph
        self.channel.write(Command.LOAD, 0, str(path.resolve()), "")
        self.channel.write_texts([each.name for each in graph.input])
        self.channel.write_texts([each.name for each in graph.output])
        self.channel.write(Mode.TIMED, 1, False)
        self.read_status()
        on_cpu = [(self.channel.read_text(), self.channel.read_text()) for _ in range(self.channel.read_integer())]
        if operators := [operator for name, operator in on_cpu if not name.startswith(WRAPPER)]:
            raise Refused(f"{LEFT_TO_CPU}: {', '.join(operators)}")
        self.channel.write(Command.FEED, 0, len(feed))
        for name, array in feed.items():
            self.channel.write(name)
            self.channel.write_tensor(array)
        self.read_status()

    def read_outputs(self) -> list[Array]:
        self.channel.write(Command.RUN, 0, 0, False)
        self.channel.read_integer()
        self.read_status()
        read = self.channel.read_integer
        return [np.asarray(self.channel.read_tensor()) for _ in range(read()) for _ in range(read())]

    def read_seconds(self) -> float:
        self.channel.write(Command.TIME, 0)
        self.read_status()
        return self.channel.read_integer() / 1e9

    def run(self, path: Path, feed: Feed, repeats: int = 0) -> tuple[list[Array], float] | str:
        """The outputs and the least time of further runs, or else the runtime's complaint."""
        try:
            self.load(path, feed)
            return self.read_outputs(), min((self.read_seconds() for _ in range(repeats)), default=0)
        except Refused as refusal:
            return str(refusal)
        except (EOFError, OSError):
            self.stop()
            self.start()
            return "crashes or hangs"

    def failure(self, path: Path, feed: Feed, expected: list[Array]) -> str:
        """Empty if the runtime gives what is expected."""
        outcome = self.run(path, feed)
        if isinstance(outcome, str):
            return outcome
        results, _ = outcome
        if BACKENDS[self.name].drops_unit_axes:
            expected, results = ([np.squeeze(each) for each in arrays] for arrays in (expected, results))
        return "" if len(results) == len(expected) and all(map(agree, expected, results)) else WRONG_VALUES
