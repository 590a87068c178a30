"""Has ./dev build the C++ for the wheel, with the compiler and the libraries that it fetches into .env."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TAG = "cp310-abi3-manylinux_2_28_x86_64"


class BuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.staging = tempfile.TemporaryDirectory()
        package = root / "python/onnx_opt" if version == "editable" else Path(self.staging.name)
        # ./dev names the folder if it has built one already.
        build = os.environ.get("ONNXOPT_BUILD")
        if not build:
            subprocess.run([sys.executable, root / "dev", "release"], check=True)
            build = str(root / "build/release")
        install: list[str | Path] = [root / ".env/bin/cmake", "--install", build, "--strip"]
        for options in (["--prefix", str(package / "prefix")], ["--prefix", str(package), "--component", "python"]):
            subprocess.run([*install, *options], check=True, stdout=subprocess.DEVNULL)
        build_data.update(tag=TAG, pure_python=False)
        if version != "editable":
            build_data["force_include"][str(package)] = "onnx_opt"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
