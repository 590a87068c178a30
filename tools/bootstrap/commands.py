"""Where things lie, and how the programs of .env are run."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENV = ROOT / ".env"
BUILD = ROOT / "build"
LICENCES = ENV / "share/licenses/shipped"
CC = ENV / "bin/clang-22"
CXX = ENV / "bin/clang++-22"


def run(*command: str | Path, cwd: Path = ROOT, variables: Mapping[str, str] = {}) -> None:
    # While pip builds the wheel, PYTHONPATH holds packages that are meant for another interpreter than ours.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    path = f"{ENV / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    status = subprocess.run(command, cwd=cwd, env={**inherited, "PATH": path, **variables}, check=False).returncode
    if status != 0:
        print(f"dev: {Path(command[0]).name} failed", file=sys.stderr)
        sys.exit(status if status > 0 else 1)


def run_cmake(source: Path, folder: Path, *options: str) -> None:
    quiet = ["--log-level=WARNING", "-Wno-unused-cli", "-Wno-deprecated", "-Wno-author"]
    run(ENV / "bin/cmake", "-S", source, "-B", folder, "-G", "Ninja", *quiet, *options)
