"""The libraries that conda-forge has built only for this machine, from Debian's source packages."""

from __future__ import annotations

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

from ..commands import run
from ..libraries import Library


def require(files_by_package: dict[str, str]) -> None:
    needed = files_by_package | {"dpkg-dev": "/usr/bin/dpkg-source"}
    missing = [package for package, file in needed.items() if not Path(file).exists()]
    if missing:
        sys.exit(f"dev: this port needs Debian 12, and: apt-get install --no-install-recommends {' '.join(missing)}")


def apt_for_sources(folder: Path) -> list[str]:
    """The system's own repositories, with lists of their sources in `folder`. It needs no root."""
    for part in ("lists/partial", "cache", "parts"):
        (folder / part).mkdir(parents=True)
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Origin: Debian", "Component: main"]
    repositories = sorted(set(subprocess.check_output(query, text=True).splitlines()))
    (folder / "sources.list").write_text("".join(f"deb-src {each} main\n" for each in repositories))
    places = {"State::lists": "lists", "Cache": "cache", "Etc::sourceparts": "parts", "Etc::sourcelist": "sources.list"}
    apt = ["apt-get", "-qq", *(f"--option=Dir::{name}={folder / place}" for name, place in places.items())]
    run(*apt, "update")
    return apt


def fetch(package: str, folder: Path) -> Path:
    """With Debian's patches, among which are those for security."""
    (sources := folder / "sources").mkdir()
    run(*apt_for_sources(folder / "apt"), "source", package, cwd=sources)
    return next(path for path in sources.iterdir() if path.is_dir())


def fetch_llvm(folder: Path) -> Path:
    """Only the folders that its Support library needs."""
    run(*apt_for_sources(folder / "apt"), "source", "--download-only", "llvm-toolchain-19", cwd=folder)
    (archive,) = folder.glob("*.orig.tar.xz")
    top = re.sub(r"\.orig.*", "", archive.name)
    run("tar", "xf", archive, f"--exclude={top}/llvm/test", f"{top}/llvm", f"{top}/cmake", cwd=folder)
    # It would ask for tools that are not built.
    (folder / top / "llvm/utils/mlgo-utils/CMakeLists.txt").write_text("")
    return folder / top / "llvm"


def from_source(name: str, version: str, *options: str) -> Library:
    return Library(name, version, partial(fetch, name), ["-DCMAKE_POLICY_VERSION_MINIMUM=3.5", *options])


LLVM_PARTS = ["LLVMSupport", "LLVMDemangle", "FileCheck", "not"]
LLVM_LEFT_OUT = ["BENCHMARKS", "DOCS", "EXAMPLES", "RUNTIMES", "TESTS", "TOOLS"]
LLVM = Library(
    "llvm",
    "19",
    fetch_llvm,
    [
        *(f"-DLLVM_INCLUDE_{part}=OFF" for part in LLVM_LEFT_OUT),
        *(f"-DLLVM_ENABLE_{library}=OFF" for library in ("ZLIB", "ZSTD", "LIBXML2", "LIBEDIT", "BINDINGS")),
        *("-DLLVM_ENABLE_RTTI=ON", "-DLLVM_ENABLE_EH=ON", "-DLLVM_INSTALL_UTILS=ON", "-DLLVM_TARGETS_TO_BUILD="),
        # Nothing here runs it, but a cross-build would first make it for this machine.
        "-DLLVM_TABLEGEN=/bin/false",
        "-DLLVM_WINDOWS_PREFER_FORWARD_SLASH=ON",
        f"-DLLVM_DISTRIBUTION_COMPONENTS={';'.join(LLVM_PARTS)}",
    ],
    targets=LLVM_PARTS,
    components=[*LLVM_PARTS, "llvm-headers", "cmake-exports"],
)
LIBRARIES = [
    from_source("zlib", "1.2"),
    from_source("xxhash", "0.8"),
    from_source("libpng1.6", "1.6", *(f"-DPNG_{part}=off" for part in ("SHARED", "TESTS", "EXECUTABLES", "ARM_NEON"))),
    from_source("libjpeg-turbo", "2.1", "-DENABLE_SHARED=OFF", "-DWITH_SIMD=OFF"),
    from_source("yaml-cpp", "0.7", "-DYAML_CPP_BUILD_TESTS=OFF", "-DYAML_CPP_BUILD_TOOLS=OFF", "-DBUILD_TESTING=OFF"),
    from_source("googletest", "1.12", "-DBUILD_GMOCK=OFF"),
    LLVM,
]
