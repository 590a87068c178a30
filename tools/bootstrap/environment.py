"""Installs environment.yml into .env, and then what conda-forge lacks."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .commands import BUILD, ENV, LICENCES, ROOT, SPEC, run
from .libraries import install_libraries

TOOLS = ROOT / ".tools"
SHIPPED_PACKAGES = [
    *("eigen", "libabseil", "libjpeg-turbo", "libpng", "libprotobuf", "llvmdev"),
    *("miniz", "xxhash", "yaml-cpp-static", "zlib", "zstd"),
]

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
        run(sys.executable, "-c", INSTALL_MICROMAMBA, micromamba.parents[1], PYTHONPATH=str(folder_with_rattler()))
    return str(micromamba)


def keep_licences() -> None:
    """conda leaves them in its cache, which may be gone by the time that a package is made."""
    for path in (ENV / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        if record["name"] in SHIPPED_PACKAGES:
            shutil.copytree(Path(record["extracted_package_dir"], "info/licenses"), LICENCES / record["name"])
    shutil.copytree(ENV / "share/licenses/gcc", LICENCES / "libstdcxx")
    (packages,) = ENV.glob("lib/python3.??/site-packages")
    shutil.copytree(next(packages.glob("nanobind-[0-9]*/licenses")), LICENCES / "nanobind")
    # With its NOTICE. The static library is built from the same release.
    shutil.copytree(next(packages.glob("onnx-[0-9]*/licenses")), LICENCES / "libonnx")
    (LICENCES / "onnxruntime").mkdir()
    for name in ("LICENSE", "ThirdPartyNotices.txt"):
        shutil.copy(packages / "onnxruntime" / name, LICENCES / "onnxruntime")


def make_environment() -> None:
    stamp = ENV / "environment.yml"
    if stamp.exists() and stamp.read_bytes() == SPEC.read_bytes():
        return
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        sys.exit("dev: onnx-opt builds only for Linux on x86-64; docs/architecture.md says what a port needs")
    manager = package_manager()
    print("dev: installing environment.yml into .env", flush=True)
    # Ninja would miss a changed header, which may be older than the objects. The compiler cache has the others.
    for stale in (ENV, BUILD):
        shutil.rmtree(stale, ignore_errors=True)
    run(manager, "env", "create", "--yes", "--quiet", "--prefix", ENV, "--file", SPEC)
    keep_licences()
    install_libraries()
    run(ENV / "bin/python", "-B", "-m", "tools.bootstrap.portable")
    shutil.copyfile(SPEC, stamp)
