"""Builds the C++ for the wheel.

On Linux for x86-64 it needs nothing: as ./dev does, it fetches a compiler and the libraries into .env. Elsewhere, or if
the variable CMAKE_ARGS is set, it is an ordinary build with the system's CMake; see docs/building.md.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


def is_for_windows() -> bool:
    return os.environ.get("ONNXOPT_PLATFORM", sysconfig.get_platform()).startswith("win")


def build_with_dev(root: Path) -> tuple[Path, str]:
    """Returns the build folder, and the wheel's platform."""
    subprocess.run([sys.executable, root / "dev", "build-for-pip"], check=True)
    return root / "build/installed", "manylinux_2_28_x86_64"


def build_with_cmake(root: Path) -> tuple[Path, str]:
    folder = root / "build/ordinary"
    options = ["-DONNXOPT_BUILD_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    subprocess.run(
        ["cmake", "-S", root, "-B", folder, *options, *shlex.split(os.environ.get("CMAKE_ARGS", ""))], check=True
    )
    subprocess.run(["cmake", "--build", folder, "--parallel", str(os.cpu_count())], check=True)
    return folder, sysconfig.get_platform().replace("-", "_").replace(".", "_")


def built(root: Path) -> tuple[Path, str]:
    # ./dev names a folder that it has built already.
    if "ONNXOPT_BUILD" in os.environ:
        return Path(os.environ["ONNXOPT_BUILD"]), os.environ["ONNXOPT_PLATFORM"]
    if sysconfig.get_platform() == "linux-x86_64" and "CMAKE_ARGS" not in os.environ:
        return build_with_dev(root)
    return build_with_cmake(root)


def cmake_of(folder: Path) -> str:
    cache = (folder / "CMakeCache.txt").read_text(encoding="utf-8")
    return cache.partition("\nCMAKE_COMMAND:INTERNAL=")[2].partition("\n")[0]


class MetadataHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        # Elsewhere onnx-opt is a script of the shell, which starts sooner.
        first = "onnx-opt" if is_for_windows() else "onnx-opt-in-python"
        metadata["scripts"] = dict.fromkeys([first, "onnx-reduce", "onnx-opt-update-checks"], "onnx_opt.__main__:main")


class BuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.staging = tempfile.TemporaryDirectory()
        package = root / "python/onnx_opt" if version == "editable" else Path(self.staging.name)
        folder, platform = built(root)
        install: list[str | Path] = [cmake_of(folder), "--install", folder, "--strip"]
        for options in (["--prefix", str(package / "prefix")], ["--prefix", str(package), "--component", "python"]):
            subprocess.run([*install, *options], check=True, stdout=subprocess.DEVNULL)
        python = f"cp{sysconfig.get_config_var('py_version_nodot')}"
        abi = f"{python}-{python}" if is_for_windows() else "cp310-abi3"
        build_data.update(tag=f"{abi}-{platform}", pure_python=False)
        if not is_for_windows():
            build_data["shared_scripts"]["python/scripts/onnx-opt"] = "onnx-opt"
        if version != "editable":
            build_data["force_include"][str(package)] = "onnx_opt"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
