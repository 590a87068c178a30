"""Installs packages of conda-forge, with the user's package manager or with one that it fetches."""

from __future__ import annotations

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .commands import ROOT, run

TOOLS = ROOT / ".tools"
CHANNEL = ["--override-channels", "--channel=conda-forge"]

# It leaves by _exit, as the interpreter must not be torn down under rattler's threads.
INSTALL_MICROMAMBA = """
import asyncio, os, sys, rattler
async def main():
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(main())
os._exit(0)
"""


def folder_with_rattler() -> Path:
    """pip provides the package while it builds the wheel. Otherwise it goes to .tools."""
    found = importlib.util.find_spec("rattler")
    if found and found.origin:
        return Path(found.origin).parents[1]
    if subprocess.run([sys.executable, "-m", "pip", "--version"], capture_output=True, check=False).returncode:
        sys.exit("dev: this needs pip (on Debian: apt-get install python3-pip), or micromamba, mamba or conda")
    packages = TOOLS / "python"
    run(sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", packages, "py-rattler")
    return packages


def package_manager() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if found := shutil.which(name):
            return found
    micromamba = TOOLS / "micromamba" / "bin" / "micromamba"
    if not micromamba.exists():
        print("dev: installing micromamba into .tools", flush=True)
        variables = {"PYTHONPATH": str(folder_with_rattler())}
        run(sys.executable, "-c", INSTALL_MICROMAMBA, micromamba.parents[1], variables=variables)
    return str(micromamba)


def create_prefix(prefix: Path, *arguments: str, **variables: str) -> None:
    """`arguments` are packages, and options such as --no-deps."""
    shutil.rmtree(prefix, ignore_errors=True)
    run(package_manager(), "create", "--yes", "--prefix", prefix, *CHANNEL, *arguments, variables=variables)


def add_packages(prefix: Path, spec: Path) -> None:
    """Those of an environment's file, with its pip section. What is installed stays as it is."""
    conda_part, _, pip_part = spec.read_text().partition("dependencies:")[2].partition("- pip:")
    from_conda, from_pip = (re.findall(r"^ +- (\S+)", part, re.MULTILINE) for part in (conda_part, pip_part))
    run(package_manager(), "install", "--yes", "--freeze-installed", "--prefix", prefix, *CHANNEL, *from_conda)
    run(prefix / "bin/python", "-m", "pip", "install", "--quiet", *from_pip)


def copy_licences(prefix: Path, packages: list[str], folder: Path) -> None:
    """conda leaves them in its cache, which may be gone by the time that a package is made."""
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        if record["name"] in packages:
            shutil.copytree(Path(record["extracted_package_dir"], "info/licenses"), folder / record["name"])
