"""Finds the tests whose paths match a filter, builds what they need, and gives each to its runner."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import conda
from .builds import DEVELOPMENT, PRODUCTS, Build, make_wheel
from .commands import ENV, ROOT, run
from .environment import make_development_environment

TESTS = ROOT / "test"
HELPERS = TESTS / "tools"
OF_WHEEL = TESTS / "python"
RUNTIMES = ROOT / "tools/targets/requirements.txt"
LAVAPIPE = ENV / "lavapipe"
UNIT, LIT, PYTEST = ["*Test.cpp"], ["*.test", "*.onnxtxt"], ["test_*.py"]


def install_lavapipe() -> None:
    """A GPU in software, for WebGPU. It brings an LLVM of its own, so only Vulkan's loader goes on the search path."""
    conda.create_prefix(LAVAPIPE, "mesa-lavapipe", "libvulkan-loader")
    (LAVAPIPE / "loader").mkdir()
    (LAVAPIPE / "loader/libvulkan.so.1").symlink_to("../lib/libvulkan.so.1")


def install_runtimes() -> None:
    """Those in which the tests run what --target makes. A plain build does not need them."""
    stamp = ENV / "runtimes.txt"
    if not stamp.exists() or stamp.read_bytes() != RUNTIMES.read_bytes():
        print(f"dev: installing {RUNTIMES.relative_to(ROOT)} into .env", flush=True)
        run(ENV / "bin/python", "-m", "pip", "install", "--quiet", "--no-deps", "--requirement", RUNTIMES)
        install_lavapipe()
        shutil.copyfile(RUNTIMES, stamp)


def find(globs: list[str], pattern: str) -> list[Path]:
    paths = (path for glob in globs for path in TESTS.rglob(glob) if "Inputs" not in path.relative_to(TESTS).parts)
    return sorted(path for path in paths if re.search(pattern, str(path.relative_to(ROOT)), re.IGNORECASE))


def words_in(tests: list[Path]) -> set[str]:
    """Of the tests, and of the helpers that they import."""
    words: set[str] = set()
    files = list(tests)
    for path in files:
        text = path.read_text()
        words.update(re.findall(r"[\w-]+", text))
        imported = (HELPERS / f"{name}.py" for name in re.findall(r"^(?:from|import) (\w+)", text, re.MULTILINE))
        files += [helper for helper in imported if helper.exists() and helper not in files]
    return words


def targets_for(tests: list[Path], build: Build) -> list[str]:
    """onnx-opt, and the programs and plugins that the tests name."""
    words = words_in(tests)
    if "cpack" in words:
        words.update(PRODUCTS)
    listing = subprocess.check_output([ENV / "bin/ninja", "-C", build.folder, "-t", "targets", "all"], text=True)
    known = {*PRODUCTS, *re.findall(r"^(?:bin/|lib/lib)([\w-]+)(?:\.so)?:", listing, re.MULTILINE)}
    return sorted({"onnx-opt", *(name for name in known if {name, f"lib{name}"} & words)})


def run_unit_tests(tests: list[Path], build: Build) -> None:
    names = [
        name for path in tests for name in re.findall(r"^TEST(?:_F)?\((\w+), (\w+)", path.read_text(), re.MULTILINE)
    ]
    chosen = [f"{suite}.{name}" for suite, name in names if os.environ.get("CASE", "") in name]
    run(build.folder / "bin/unit-tests", "--gtest_brief=1", f"--gtest_filter={':'.join(chosen)}")


def run_lit(tests: list[Path], build: Build) -> None:
    run(ENV / "bin/lit", "--succinct", "--verbose", *(build.folder / path.relative_to(ROOT) for path in tests))


def run_pytest(tests: list[Path], build: Build, python: Path = ENV / "bin/python", **variables: str) -> None:
    workers = ["--numprocesses=auto"] if len(tests) > 1 else []
    command = ["-B", "-m", "pytest", "--quiet", *workers, "-k", os.environ.get("CASE", ""), *map(str, tests)]
    run(python, *command, cwd=Path(tempfile.gettempdir()), variables={"ONNXOPT_BUILD": str(build.folder), **variables})


def run_on_wheel(tests: list[Path], build: Build) -> None:
    """The wheel goes into an environment of its own, which borrows the other packages from .env."""
    wheel = make_wheel(build)
    with tempfile.TemporaryDirectory(prefix="onnx-opt é ") as folder:
        python = Path(folder, "bin/python")
        run(ENV / "bin/python", "-m", "venv", "--without-pip", "--system-site-packages", folder)
        run(python, "-m", "pip", "install", "--quiet", "--no-index", wheel)
        run_pytest(tests, build, python, WHEEL=str(wheel))


def run_tests(build: Build, pattern: str) -> None:
    unit, lit, scripts = (find(globs, pattern) for globs in (UNIT, LIT, PYTEST))
    of_command = [path for path in scripts if not path.is_relative_to(OF_WHEEL)]
    # An interpreter cannot load a library that was built with the sanitizers.
    of_wheel = [path for path in scripts if path.is_relative_to(OF_WHEEL) and build == DEVELOPMENT]
    if not (unit or lit or of_command or of_wheel):
        sys.exit(f"dev: the path of no test matches '{pattern}'")
    make_development_environment()
    build.configure()
    install_runtimes()
    needed = targets_for(lit + of_command, build) + (["unit-tests"] if unit else [])
    build.make(*(needed if pattern else []))
    for runner, tests in ((run_unit_tests, unit), (run_lit, lit), (run_pytest, of_command), (run_on_wheel, of_wheel)):
        if tests:
            runner(tests, build)
