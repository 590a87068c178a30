"""Runs passes on many small models through one optimize-many process, which spares a start-up for each."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

import onnx


class Refused(Exception):
    """The passes ended with an error."""


class Crashed(Exception):
    pass


class Server:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.process: subprocess.Popen[str] | None = None
        self.warnings: list[str] = []
        """Those of the last run."""

    def optimize(self, model: onnx.ModelProto, passes: str, target: str = "") -> tuple[onnx.ModelProto, dict[str, int]]:
        """`passes` are written as for -p. Also returns how often each rewrite was made."""
        if self.process is None:
            # The sanitizers reserve more memory than the caller may have allowed itself.
            command = ["sh", "-c", 'ulimit -S -d "$(ulimit -H -d)" && exec optimize-many']
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdin and self.process.stdout
        self.scratch.write_bytes(model.SerializeToString())
        print(self.scratch, passes, target, sep="\t", file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            status, self.process = self.process.wait(), None
            raise Crashed(f"onnx-opt died with status {status}")
        answer = json.loads(line)
        if isinstance(answer, str):
            raise Refused(answer)
        self.warnings = answer["warnings"]
        return onnx.load_from_string(self.scratch.read_bytes()), answer["rewrites"]

    def close(self) -> None:
        if self.process is not None:
            with self.process:
                self.process.kill()
            self.process = None
