"""Makes .env: first what builds onnx-opt, and on demand what tests it."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from . import conda, libraries
from .commands import BUILD, ENV, LICENCES, ROOT, run
from .toolchain import NATIVE, install_old_libraries

SPEC = ROOT / "environment.yml"
DEVELOPMENT_SPEC = Path(__file__).with_name("development.yml")
LIBRARIES = ENV / "libraries"
PACKAGES = ENV / "lib/python3.11/site-packages"
SHIPPED_PACKAGES = [
    *("eigen", "libjpeg-turbo", "libpng", "libprotobuf", "llvmdev"),
    *("xxhash", "yaml-cpp-static", "zlib", "zstd"),
]


def is_supported() -> bool:
    return sys.platform == "linux" and os.uname().machine == "x86_64"


def is_installed(spec: Path) -> bool:
    stamp = ENV / spec.name
    return stamp.exists() and stamp.read_bytes() == spec.read_bytes()


def install_libraries() -> None:
    """Anew if a recipe has changed."""
    wanted, stamp = [libraries.PROTOBUF, libraries.LIBONNX], LIBRARIES / "recipes.txt"
    recipes = "\n".join(libraries.cache_of(library, NATIVE).name for library in wanted)
    if stamp.exists() and stamp.read_text() == recipes:
        return
    shutil.rmtree(LIBRARIES, ignore_errors=True)
    libraries.install(wanted, NATIVE, LIBRARIES)
    # The files have the times of the cache, at which Ninja would miss them.
    for path in LIBRARIES.rglob("*"):
        path.touch()
    stamp.write_text(recipes)


def keep_licences() -> None:
    conda.copy_licences(ENV, SHIPPED_PACKAGES, LICENCES)
    shutil.copytree(ENV / "share/licenses/libstdc++", LICENCES / "libstdcxx")
    shutil.copytree(next(PACKAGES.glob("nanobind-[0-9]*/licenses")), LICENCES / "nanobind")
    shutil.copytree(LIBRARIES / "share/licenses/libonnx", LICENCES / "libonnx")
    (LICENCES / "onnxruntime").mkdir()
    for name in ("LICENSE", "ThirdPartyNotices.txt"):
        shutil.copy(PACKAGES / "onnxruntime" / name, LICENCES / "onnxruntime")


def make_environment() -> None:
    if is_installed(SPEC):
        install_libraries()
        return
    if not is_supported():
        sys.exit("dev: this runs on Linux for x86-64; elsewhere, build with CMake as docs/building.md says")
    manager = conda.package_manager()
    print("dev: installing environment.yml into .env", flush=True)
    # Ninja would miss a changed header, which may be older than the objects. The compiler cache has the others.
    for stale in (ENV, BUILD):
        shutil.rmtree(stale, ignore_errors=True)
    run(manager, "env", "create", "--yes", "--prefix", ENV, "--file", SPEC, variables={"PIP_NO_DEPS": "1"})
    install_old_libraries()
    install_libraries()
    keep_licences()
    run(ENV / "bin/python", "-B", "-m", "tools.bootstrap.filecheck")
    shutil.copy(SPEC, ENV)


def make_development_environment() -> None:
    make_environment()
    if is_installed(DEVELOPMENT_SPEC):
        return
    print(f"dev: installing {DEVELOPMENT_SPEC.relative_to(ROOT)} into .env", flush=True)
    conda.add_packages(ENV, DEVELOPMENT_SPEC)
    # For the packages that we hand on. The source release lacks it.
    shutil.copy(next(PACKAGES.glob("onnx-[0-9]*/licenses/NOTICE")), LICENCES / "libonnx")
    shutil.copy(DEVELOPMENT_SPEC, ENV)
