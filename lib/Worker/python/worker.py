"""worker.py RUNTIME PROVIDER KERNELS...: runs models in a runtime of the user's Python, for its parent process.

Its standard input is a socket or a pipe, on which it speaks the protocol of wire.py.
It needs only the runtime and NumPy.
"""

from __future__ import annotations

import contextlib
import ctypes
import io
import os
import select
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from wire import END_OF_REPORTS, NO_ACCELERATOR, NUMBERS, VERSION, Channel, Command, Mode, Status

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from session import Feed, Session

MAX_REASON = 400


def tensors_in(value: Any) -> list[NDArray[Any]]:
    """Those of a sequence one after the other. A map is its keys and its values."""
    import numpy as np

    if isinstance(value, dict):
        return [np.array(list(value)), np.array(list(value.values()), np.float32)]
    if isinstance(value, list):
        return [tensor for item in value for tensor in tensors_in(item)]
    array = np.asarray(value)
    if array.dtype.name not in NUMBERS and not all(isinstance(item, (str, bytes)) for item in array.flat):
        raise TypeError("an output is no array of numbers or of text")
    return [array]


class Server:
    def __init__(self, channel: Channel, log: int, runtime: str, provider: str, *kernels: str) -> None:
        self.channel, self.log = channel, log
        self.runtime, self.provider, self.kernels = runtime, provider, list(kernels)
        self.sessions: dict[int, Session] = {}
        self.feeds: dict[int, Feed] = {}

    def serve(self) -> None:
        command, number = Command(self.channel.read_integer()), self.channel.read_integer()
        getattr(self, command.name.lower())(number)

    def reason_for(self, error: BaseException) -> str:
        """Some runtimes only print what is wrong."""
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        os.lseek(self.log, max(os.fstat(self.log).st_size - MAX_REASON, 0), os.SEEK_SET)
        printed = os.read(self.log, MAX_REASON)
        text = str(error).split("Stack backtrace")[0] or " ".join(printed.decode(errors="replace").splitlines()[-2:])
        return " ".join(text.split())[-MAX_REASON:] or type(error).__name__

    @contextlib.contextmanager
    def answering(self) -> Iterator[None]:
        """Answers with a failure if the body raises. It must have written nothing by then."""
        os.ftruncate(self.log, 0)
        os.lseek(self.log, 0, os.SEEK_SET)
        try:
            yield
        except BaseException as error:  # A panic in tract is no Exception.
            self.channel.write(Status.FAILED, self.reason_for(error))

    def hello(self, number: int) -> None:
        self.channel.write(VERSION)
        with self.answering():
            from backends import BACKENDS

            self.backend = BACKENDS[self.runtime]
            version = self.backend.start()
            if self.provider and self.provider not in self.backend.providers():
                choices = ", ".join(self.backend.providers()) or "only the CPU"
                raise LookupError(f"{self.backend.title} {version} has no provider '{self.provider}', but {choices}")
            title = f"{self.backend.title} {version}" + (f" on {self.provider}" if self.provider else "")
            self.channel.write(Status.DONE, title, version, 0)

    def load(self, number: int) -> None:
        from session import Request

        path, _ = self.channel.read_text(), self.channel.read_text()
        inputs, outputs = self.channel.read_texts(), self.channel.read_texts()
        mode, threads, _ = (self.channel.read_integer() for _ in range(3))
        with self.answering():
            session = self.backend(Request(path, inputs, outputs, Mode(mode), threads, self.provider, self.kernels))
            on_cpu = session.layers_on_cpu()
            self.sessions[number] = session
            self.channel.write(Status.DONE, NO_ACCELERATOR if on_cpu is None else len(on_cpu))
            for name, operator in on_cpu or []:
                self.channel.write(name, operator)

    def feed(self, number: int) -> None:
        given = {self.channel.read_text(): self.channel.read_tensor() for _ in range(self.channel.read_integer())}
        arrays = {name: array for name, array in given.items() if array is not None}
        if len(arrays) != len(given):
            return self.channel.write(Status.NO_TRANSPORT, "NumPy lacks the element type of an input")
        self.feeds[number] = {name: arrays[name] for name in self.sessions[number].request.inputs if name in arrays}
        self.channel.write(Status.DONE)

    def run(self, number: int) -> None:
        _jitter, _reports = self.channel.read_integer(), self.channel.read_integer()
        self.channel.write(END_OF_REPORTS)
        with self.answering():
            outputs = [tensors_in(value) for value in self.sessions[number].run(self.feeds[number])]
            self.channel.write(Status.DONE, len(outputs))
            for tensors in outputs:
                self.channel.write(len(tensors))
                for tensor in tensors:
                    self.channel.write_tensor(tensor)

    def time(self, number: int) -> None:
        with self.answering():
            start = time.perf_counter_ns()
            self.sessions[number].run(self.feeds[number])
            self.channel.write(Status.DONE, time.perf_counter_ns() - start)

    def profile(self, number: int) -> None:
        with self.answering():
            self.channel.write(Status.DONE, self.sessions[number].trace(self.feeds[number]))

    def unload(self, number: int) -> None:
        self.sessions.pop(number, None)
        self.feeds.pop(number, None)


def exit_with_parent(connection: int) -> None:
    """A kernel may still be running when the parent ends, or is killed. Windows ends this process by itself."""
    if sys.platform == "darwin":
        queue, wanted = select.kqueue(), select.kevent(connection, flags=select.KQ_EV_ADD | select.KQ_EV_CLEAR)
        queue.control([wanted], 0)
        while not queue.control(None, 1)[0].flags & select.KQ_EV_EOF:
            pass
    elif sys.platform == "win32":
        return
    else:
        waiting = select.poll()
        waiting.register(connection, select.POLLHUP)
        waiting.poll()
    os._exit(0)


def main() -> None:
    # Ctrl-C reaches the whole group of processes, and is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection = sys.stdin.fileno()
    threading.Thread(target=exit_with_parent, args=[connection], daemon=True).start()
    with tempfile.TemporaryFile() as log, contextlib.suppress(EOFError):
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        ends = io.FileIO(connection, "r", closefd=False), io.FileIO(connection, "w", closefd=False)
        server = Server(Channel(io.BufferedRWPair(*ends)), log.fileno(), *sys.argv[1:])
        while True:
            server.serve()


if __name__ == "__main__":
    main()
