"""What the ports that run here have in common."""

from __future__ import annotations

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import builds, libraries
from ..commands import BUILD, ENV, LICENCES, run
from ..environment import PACKAGES, SPEC
from ..testing import LIT, PYTEST, TESTS, find
from ..toolchain import Toolchain
from . import debian

# They are the same on every system. Only their folders are searched, so that no library of this machine is found.
HEADERS_OF_ENVIRONMENT = [
    f"-DEigen3_DIR={ENV}/share/eigen3/cmake",
    f"-DONNXRUNTIME_INCLUDE_DIR={ENV}/include/onnxruntime/core/session",
]
# A port adds the headers of its own Python.
PYTHON_MODULE = [builds.PYTHON, f"-DPython_EXECUTABLE={ENV}/bin/python", f"-Dnanobind_DIR={PACKAGES}/nanobind/cmake"]
TOOLS_OF_TESTS = [f"-DLIT_FILECHECK={ENV}/libexec/llvm/FileCheck", "-DONNXOPT_BUILD_TESTS=ON"]


def pip_install(folder: Path, platforms: list[str], *arguments: str) -> None:
    """Wheels for another system."""
    choice = ["--only-binary=:all:", "--python-version=3.11", *(f"--platform={each}" for each in platforms)]
    run(ENV / "bin/python", "-m", "pip", "install", "--quiet", "--upgrade", "--target", folder, *choice, *arguments)


def pinned(package: str, spec: Path = SPEC) -> str:
    return str(re.findall(rf"\b{package}==\S+", spec.read_text())[0])


def write_script(path: Path, *command: str | Path, **variables: str) -> None:
    """It runs `command` with its own arguments."""
    settings = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\n{settings}exec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


@dataclass(frozen=True)
class CrossBuild:
    name: str

    @property
    def top(self) -> Path:
        return BUILD / "ports" / self.name

    @property
    def folder(self) -> Path:
        return self.top / "build"

    @property
    def emulated(self) -> Path:
        """Laid out as a build folder, but its programs start on this machine."""
        return self.top / "emulated"

    def install_libraries(self, toolchain: Toolchain) -> list[str]:
        """Returns the options with which CMake finds them."""
        prefix, licences = self.top / "libraries", self.top / "licenses"
        libraries.install([libraries.PROTOBUF, libraries.LIBONNX, *debian.LIBRARIES], toolchain, prefix)
        shutil.copytree(
            prefix / "share/licenses", licences, dirs_exist_ok=True, ignore=lambda *_: ["googletest", "protobuf"]
        )
        for name in ("eigen", "libonnx", "libprotobuf", "libstdcxx", "nanobind", "onnxruntime"):
            shutil.copytree(LICENCES / name, licences / name, dirs_exist_ok=True)
        return [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DONNXOPT_LICENSES={licences}"]

    def make(self, toolchain: Toolchain, *options: str) -> None:
        found = [*self.install_libraries(toolchain), *HEADERS_OF_ENVIRONMENT, *PYTHON_MODULE, *TOOLS_OF_TESTS]
        ours = [*builds.CACHED, "-DONNXOPT_STATIC=ON", "-DONNXOPT_WERROR=ON"]
        # The libstdc++ of GCC 12 calls a function that it has deprecated itself.
        ours += ["-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG -Wno-deprecated-declarations"]
        builds.configure(self.folder, [*toolchain.options(), *found, *ours, *options])
        run(ENV / "bin/ninja", "-C", self.folder)

    def make_archive(self, suffix: str) -> Path:
        for stale in self.top.glob(f"onnx-opt-*{suffix}"):
            stale.unlink()
        run(ENV / "bin/cpack", "--config", self.folder / "CPackConfig.cmake", "-B", self.top, cwd=self.folder)
        return next(self.top.glob(f"onnx-opt-*{suffix}"))

    def run_tests(self, pattern: str, **variables: str) -> None:
        """The unit tests, the lit tests and the port's own. Python and FileCheck are those of this machine."""
        if re.search(pattern, "unit-tests"):
            run(self.emulated / "bin/unit-tests", "--gtest_brief=1")
        own = TESTS / "ports" / f"test_{self.name.replace('-', '_')}.py"
        if own in find(PYTEST, pattern):
            pytest = ["-B", "-m", "pytest", "--quiet", str(own)]
            variables |= {"ONNXOPT_PORT": self.name, "ONNXOPT_EMULATED": str(self.emulated)}
            run(ENV / "bin/python", *pytest, variables=variables)
        if tests := [self.folder / "test" / path.relative_to(TESTS) for path in find(LIT, pattern)]:
            run(
                ENV / "bin/lit", "--succinct", "--verbose", f"-Dport={self.name}", f"-Dprograms={self.emulated}", *tests
            )
