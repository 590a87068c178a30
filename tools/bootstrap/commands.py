"""Where things lie, and how the programs of .env are run."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENV = ROOT / ".env"
BUILD = ROOT / "build"
SPEC = ROOT / "environment.yml"
LICENCES = ENV / "share/licenses/shipped"
CC = ENV / "bin/x86_64-conda-linux-gnu-gcc"
CXX = ENV / "bin/x86_64-conda-linux-gnu-g++"


def run(*command: str | Path, cwd: Path = ROOT, **variables: str) -> None:
    # While pip builds the wheel, PYTHONPATH holds packages that are meant for another interpreter than ours.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    path = f"{ENV / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    status = subprocess.run(command, cwd=cwd, env=inherited | {"PATH": path} | variables, check=False).returncode
    if status != 0:
        sys.exit(status if status > 0 else 1)


def run_cmake(source: Path, folder: Path, *options: str) -> None:
    defaults = [f"-DCMAKE_PREFIX_PATH={ENV}", f"-DCMAKE_C_COMPILER={CC}", f"-DCMAKE_CXX_COMPILER={CXX}"]
    run(ENV / "bin/cmake", "-S", source, "-B", folder, "-G", "Ninja", "--log-level=WARNING", *defaults, *options)
