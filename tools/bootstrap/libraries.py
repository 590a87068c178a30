"""Builds static libraries from their source releases, for this machine or for a port.

They take minutes to build, so they are kept in the user's cache, under a key of all that they depend on.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .commands import CC, CXX, ENV, ROOT, run, run_cmake
from .toolchain import Toolchain

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-opt"
# A folder in it is the CMake project that builds what we need of a library, where the library's own does not.
PROJECTS = Path(__file__).parent / "projects"
BUILT_WITH = ["clang-22", "libstdcxx-devel_linux-64", "sysroot_linux-64"]
FLAGS = "-O1 -DNDEBUG -w -ffunction-sections -fdata-sections -ffp-contract=off"
OPTIONS = [
    "-DCMAKE_BUILD_TYPE=Release",
    f"-DCMAKE_C_FLAGS_RELEASE={FLAGS} -O2",
    f"-DCMAKE_CXX_FLAGS_RELEASE={FLAGS}",
    "-DCMAKE_POSITION_INDEPENDENT_CODE=ON",
    "-DCMAKE_INSTALL_LIBDIR:PATH=lib",
    "-DCMAKE_INSTALL_MESSAGE=NEVER",
]


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    fetch: Callable[[Path], Path]  # Unpacks the source in a folder, and returns its top.
    options: list[str] = field(default_factory=list)
    # What is built and installed, if not all.
    targets: list[str] = field(default_factory=list)
    components: list[str] = field(default_factory=list)


def fetch_with_pip(requirement: str, folder: Path) -> Path:
    # pip runs the package's set-up script, which may look for a compiler, and for an old setuptools.
    (folder / "constraints.txt").write_text("setuptools<80\n")
    pip: list[str | Path] = [ENV / "bin/python", "-m", "pip", "download", "--quiet", "--no-deps"]
    source_only = ["--no-binary", requirement.split("==")[0], "--build-constraint", "constraints.txt"]
    run(*pip, *source_only, requirement, cwd=folder, variables={"CC": str(CC), "CXX": str(CXX)})
    (archive,) = folder.glob("*.tar.gz")
    run(ENV / "bin/cmake", "-E", "tar", "xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


PROTOBUF = Library("protobuf", "3.21.12", partial(fetch_with_pip, "grpcio-tools==1.54.3"))
LIBONNX = Library(
    "libonnx",
    "1.24.0",
    partial(fetch_with_pip, "onnx==1.24.0"),
    [f"-DProtobuf_PROTOC_EXECUTABLE={ENV}/bin/protoc", f"-DPython3_EXECUTABLE={ENV}/bin/python"],
)


def key_of(library: Library, toolchain: Toolchain) -> str:
    compiler = sorted(path.name for name in BUILT_WITH for path in ENV.glob(f"conda-meta/{name}-*"))
    project = [path.read_text() for path in (PROJECTS / library.name).glob("*")]
    recipe = repr([compiler, toolchain.flags, OPTIONS, library.options, library.components, project])
    return hashlib.sha256(recipe.replace(str(ROOT), "").encode()).hexdigest()[:16]


def cache_of(library: Library, toolchain: Toolchain) -> Path:
    return CACHE / f"{library.name}-{library.version}-{key_of(library, toolchain)}"


def build(library: Library, toolchain: Toolchain, needed: Path, folder: Path) -> Path:
    """`needed` is a prefix with the libraries that this one needs. Returns a prefix in `folder`."""
    source, binary, prefix = library.fetch(folder), folder / "build", folder / "prefix"
    project = PROJECTS / library.name if (PROJECTS / library.name).exists() else source
    places = [f"-DSOURCE={source}", f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DCMAKE_PREFIX_PATH={needed}"]
    run_cmake(project, binary, *places, *toolchain.options(), *OPTIONS, *library.options)
    run(ENV / "bin/ninja", "--quiet", "-C", binary, *library.targets)
    for choice in [["--component", name] for name in library.components] or [[]]:
        run(ENV / "bin/cmake", "--install", binary, *choice)
    licences = prefix / "share/licenses" / library.name
    licences.mkdir(parents=True, exist_ok=True)
    for path in [*source.glob("LICENSE*"), *source.glob("README.ijg")]:
        shutil.copy(path, licences)
    return prefix


def cached_build(library: Library, toolchain: Toolchain, needed: Path) -> Path:
    cached = cache_of(library, toolchain)
    if cached.exists():
        return cached
    print(f"dev: building {library.name} {library.version}, for {cached}", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        prefix = build(library, toolchain, needed, Path(folder))
        # Another checkout may have been faster.
        if not cached.exists():
            prefix.rename(cached)
    return cached


def install(libraries: list[Library], toolchain: Toolchain, prefix: Path) -> None:
    for library in libraries:
        shutil.copytree(cached_build(library, toolchain, prefix), prefix, dirs_exist_ok=True)
