"""Builds the static libraries that conda-forge does not have, from source releases that pip can fetch.

They take minutes to build, so they are kept in the user's cache, under a key of all that they depend on.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from .commands import CC, CXX, ENV, SPEC, run, run_cmake

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-opt"
PROTOBUF_PROJECT = Path(__file__).parent / "protobuf"
# The packages whose compiler or headers go into the libraries.
BUILT_WITH = {"gxx_impl_linux-64", "sysroot_linux-64", "libprotobuf", "libabseil"}
OPTIONS = [
    "-DCMAKE_INSTALL_MESSAGE=NEVER",
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG -w -ffunction-sections -fdata-sections",
    "-DCMAKE_POSITION_INDEPENDENT_CODE=ON",
]
LIBONNX_OPTIONS = ["-DONNX_USE_PROTOBUF_SHARED_LIBS=ON", "-DONNX_USE_UNITY_BUILD=ON"]


def key_of(recipe: list[str]) -> str:
    builds = [path.stem for path in (ENV / "conda-meta").glob("*.json") if path.stem.rsplit("-", 2)[0] in BUILT_WITH]
    return hashlib.sha256(json.dumps([sorted(builds), OPTIONS, recipe]).encode()).hexdigest()[:16]


def fetch_source(requirement: str, folder: Path) -> Path:
    pip: list[str | Path] = [ENV / "bin/python", "-m", "pip", "download", "--quiet", "--no-deps"]
    # pip runs the package's set-up script, which may look for a compiler.
    run(*pip, "--no-binary", requirement.split("==")[0], "--dest", folder, requirement, CC=str(CC), CXX=str(CXX))
    (archive,) = folder.glob("*.tar.gz")
    run(ENV / "bin/cmake", "-E", "tar", "xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


def install(package: str, recipe: list[str], build: Callable[[Path, Path], None]) -> None:
    """Copies a library into .env. If the cache lacks it, `build` gets the source of `package` and a prefix to fill."""
    (requirement,) = re.findall(rf"\b{package}==\S+", SPEC.read_text())
    cached = CACHE / f"{requirement.replace('==', '-')}-{key_of(recipe)}"
    if not cached.exists():
        print(f"dev: building a library from the source of {requirement}, for {cached}", flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            prefix = Path(folder, "prefix")
            build(fetch_source(requirement, Path(folder)), prefix)
            # Another checkout may have been faster.
            if not cached.exists():
                prefix.rename(cached)
    shutil.copytree(cached, ENV, dirs_exist_ok=True)


def build_with_cmake(project: Path, prefix: Path, *options: str) -> None:
    folder = prefix.with_name("build")
    run_cmake(project, folder, f"-DCMAKE_INSTALL_PREFIX={prefix}", "-Wno-unused-cli", *OPTIONS, *options)
    run(ENV / "bin/ninja", "--quiet", "-C", folder, "install")


def build_protobuf(source: Path, prefix: Path) -> None:
    build_with_cmake(PROTOBUF_PROJECT, prefix, f"-DTHIRD_PARTY={source / 'third_party'}")


def build_libonnx(source: Path, prefix: Path) -> None:
    build_with_cmake(source, prefix, *LIBONNX_OPTIONS)


def install_libraries() -> None:
    install("grpcio-tools", [path.read_text() for path in sorted(PROTOBUF_PROJECT.iterdir())], build_protobuf)
    install("onnx", LIBONNX_OPTIONS, build_libonnx)
