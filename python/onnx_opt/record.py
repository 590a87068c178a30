"""Saves what a program feeds to ONNX Runtime, as samples for onnx-opt.

    python -m onnx_opt.record DIR SCRIPT.py [ARGUMENT...]

    with onnx_opt.record.recording("samples"):
        ...

Each model gets a folder under DIR that is named after its file, which is where a run on a folder of models looks.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import runpy
import shutil
import sys
import tempfile
import threading
import warnings
import zipfile
from collections.abc import Iterator, Mapping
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


@contextlib.contextmanager
def recording(
    folder: str | os.PathLike[str], count: int = USUAL_COUNT, megabytes: float = USUAL_MEGABYTES
) -> Iterator[None]:
    """Records every ONNX Runtime session that runs meanwhile, into a folder that is new or empty.

    Of each model it keeps at most `count` runs that take at most `megabytes`, evenly chosen, and at least one.
    """
    from onnxruntime.capi.onnxruntime_inference_collection import Session

    folder = Path(folder).absolute()
    if count < 1 or megabytes <= 0:
        raise ValueError("count and megabytes must be positive")
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty")

    def recorded(run: Any) -> Any:
        def run_and_record(session: Any, *arguments: Any, **named: Any) -> Any:
            outputs = run(session, *arguments, **named)
            feed = arguments[1] if len(arguments) > 1 else named.get("input_feed", named.get("input_dict_ort_values"))
            recorder.add(session, feed)
            return outputs

        return run_and_record

    def warn_of_binding(session: Any, *arguments: Any, **named: Any) -> Any:
        warnings.warn("runs with an I/O binding are not recorded; Optimum has use_io_binding=False", stacklevel=2)
        return originals["run_with_iobinding"](session, *arguments, **named)

    originals = {name: getattr(Session, name) for name in ("run", "run_with_ort_values", "run_with_iobinding")}
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        recorder = _Recorder(Path(scratch), count, int(megabytes * 2**20))
        for name, run in originals.items():
            setattr(Session, name, warn_of_binding if name == "run_with_iobinding" else recorded(run))
        try:
            yield
        finally:
            for name, run in originals.items():
                setattr(Session, name, run)
            recorder.move_to(folder)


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
