"""Saves what a program feeds to ONNX Runtime, as samples for onnx-opt.

    python -m onnx_opt.record DIR SCRIPT.py [ARGUMENT...]

    with onnx_opt.record.recording("samples"):
        ...

Each model gets a folder under DIR that is named after its file, which is where a run on a folder of models looks.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import functools
import os
import random
import runpy
import shutil
import sys
import tempfile
import threading
import warnings
import weakref
import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

__all__ = ["recording"]

USUAL_COUNT, USUAL_MEGABYTES = 64, 1024


class _Reservoir:
    """An even choice among the feeds of one model, each in a file of its own."""

    def __init__(self, folder: Path, count: int, size: int) -> None:
        self.folder, self.count, self.size = folder, count, size
        self.chance = random.Random(0)
        self.num_seen = 0
        # By a random rank, of which the lowest stay.
        self.kept: dict[float, tuple[Path, int]] = {}
        self.cut_off = 1.0

    def offer(self, feed: Mapping[str, Any]) -> None:
        self.num_seen += 1
        if (rank := self.chance.random()) >= self.cut_off:
            return
        path = self.folder / f"{self.num_seen:06}.npz"
        _save(path, feed)
        self.kept[rank] = path, path.stat().st_size
        while len(self.kept) > 1 and (
            len(self.kept) > self.count or sum(size for _, size in self.kept.values()) > self.size
        ):
            self.cut_off = max(self.kept)
            self.kept.pop(self.cut_off)[0].unlink()


def _save(path: Path, feed: Mapping[str, Any]) -> None:
    """As np.savez does, which cannot take an array named "file"."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in feed.items():
            array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.astype(str) if array.dtype == object else array)


class _Recorder:
    def __init__(self, scratch: Path, count: int, size: int) -> None:
        self.scratch, self.count, self.size = scratch, count, size
        self.reservoirs: dict[Path, _Reservoir] = {}
        self.lock = threading.Lock()
        # For each I/O binding, how to read its inputs. None for one that lies on another device.
        self.bound: weakref.WeakKeyDictionary[Any, dict[str, Callable[[], Any] | None]] = weakref.WeakKeyDictionary()

    # Each of these stands in for the runtime's method of the same name, which it gets first.

    def run(self, method: Any, session: Any, output_names: Any, input_feed: Any, *more: Any, **named: Any) -> Any:
        outputs = method(session, output_names, input_feed, *more, **named)
        self.add(session, input_feed)
        return outputs

    def run_with_ort_values(
        self, method: Any, session: Any, output_names: Any, input_dict_ort_values: Any, *more: Any, **named: Any
    ) -> Any:
        return self.run(method, session, output_names, input_dict_ort_values, *more, **named)

    def run_with_iobinding(self, method: Any, session: Any, iobinding: Any, *more: Any, **named: Any) -> Any:
        readers = self.bound.get(iobinding, {})
        feed = {name: read() for name, read in readers.items() if read}
        # Before the run, which may write into the buffer of an input.
        if feed and len(feed) == len(readers):
            self.add(session, feed)
        else:
            warnings.warn("a run is not recorded, as its inputs were bound earlier or to a device", stacklevel=3)
        return method(session, iobinding, *more, **named)

    def bind_cpu_input(self, method: Any, binding: Any, name: str, arr_on_cpu: Any) -> None:
        method(binding, name, arr_on_cpu)
        self.bound.setdefault(binding, {})[name] = lambda: arr_on_cpu

    def bind_ortvalue_input(self, method: Any, binding: Any, name: str, ortvalue: Any) -> None:
        self.bind_cpu_input(method, binding, name, ortvalue)

    def bind_input(
        self,
        method: Any,
        binding: Any,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Any,
        buffer_ptr: int,
    ) -> None:
        def read() -> Any:
            size = int(np.prod(shape)) * np.dtype(element_type).itemsize
            return np.frombuffer(ctypes.string_at(buffer_ptr, size), element_type).reshape(shape)

        method(binding, name, device_type, device_id, element_type, shape, buffer_ptr)
        is_readable = device_type == "cpu" and not isinstance(element_type, int)
        self.bound.setdefault(binding, {})[name] = read if is_readable else None

    def add(self, session: Any, feed: Mapping[str, Any]) -> None:
        # The links of a model hub's cache lead to files without names, so they are not followed.
        model = Path(os.path.abspath(getattr(session, "_model_path", None) or _unnamed(session)))
        with self.lock:
            if model not in self.reservoirs:
                self.reservoirs[model] = _Reservoir(Path(tempfile.mkdtemp(dir=self.scratch)), self.count, self.size)
            self.reservoirs[model].offer(feed)

    def move_to(self, folder: Path) -> None:
        """Models of one name are told apart by the folders above them."""
        for model, reservoir in self.reservoirs.items():
            namesakes = [other.parent for other in self.reservoirs if other.stem == model.stem]
            own = folder / model.relative_to(os.path.commonpath(namesakes)).with_suffix("")
            own.mkdir(parents=True, exist_ok=True)
            for path, _ in reservoir.kept.values():
                shutil.move(path, own / path.name)
            print(f"onnx_opt.record: {len(reservoir.kept)} of {reservoir.num_seen} runs in {own}", file=sys.stderr)


def _unnamed(session: Any) -> str:
    """For a model that was given as bytes."""
    return f"{session.get_inputs()[0].name}-{len(session._model_bytes)}.onnx".replace("/", "_")


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **named: function(*arguments, **named)


@contextlib.contextmanager
def recording(
    folder: str | os.PathLike[str], count: int = USUAL_COUNT, megabytes: float = USUAL_MEGABYTES
) -> Iterator[None]:
    """Records every ONNX Runtime session that runs meanwhile, into a folder that is new or empty.

    Of each model it keeps at most `count` runs that take at most `megabytes`, evenly chosen, and at least one.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from onnxruntime.capi.onnxruntime_inference_collection import IOBinding, Session

    folder = Path(folder).absolute()
    if count < 1 or megabytes <= 0:
        raise ValueError("count and megabytes must be positive")
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty")

    methods = [(Session, name) for name in ("run", "run_with_ort_values", "run_with_iobinding")]
    methods += [(IOBinding, name) for name in ("bind_input", "bind_cpu_input", "bind_ortvalue_input")]
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch, contextlib.ExitStack() as at_end:
        recorder = _Recorder(Path(scratch), count, int(megabytes * 2**20))
        at_end.callback(recorder.move_to, folder)
        for owner, name in methods:
            at_end.callback(setattr, owner, name, original := getattr(owner, name))
            setattr(owner, name, _as_method(functools.partial(getattr(recorder, name), original)))
        yield


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m onnx_opt.record", description="Run a script, and save what it feeds to ONNX Runtime."
    )
    parser.add_argument("--count", type=int, default=USUAL_COUNT, help="the most runs to keep of each model")
    parser.add_argument("--megabytes", type=float, default=USUAL_MEGABYTES, help="the most that those may take")
    parser.add_argument("folder", type=Path)
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.script.is_file():
        parser.error(f"there is no script {options.script}")
    sys.argv = [str(options.script), *options.arguments]
    sys.path[0] = str(options.script.absolute().parent)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(recording(options.folder, options.count, options.megabytes))
        except (ImportError, OSError, ValueError) as error:
            parser.error(str(error))
        runpy.run_path(str(options.script), run_name="__main__")
    if not any(options.folder.iterdir()):
        sys.exit("onnx_opt.record: the script has run no model")


if __name__ == "__main__":
    main()
