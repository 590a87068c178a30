"""macOS on ARM. Nothing can be run here, so every file is only compiled, with Apple's headers as Zig ships them."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from .. import builds
from ..commands import BUILD, ENV, ROOT, run
from ..environment import make_development_environment
from ..toolchain import Toolchain

TOP = BUILD / "ports/macos-arm64"
ZIG = "ziglang==0.17.1"


def toolchain() -> Toolchain:
    library = TOP / "zig/ziglang/lib"
    if not library.exists():
        run(ENV / "bin/python", "-m", "pip", "install", "--quiet", "--target", TOP / "zig", ZIG)
    # Zig tells its own Clang where the headers are, and how libc++ is configured. Ours is told the same.
    (TOP / "empty.cpp").touch()
    ask: list[str | Path] = [library.with_name("zig"), "c++", "-target", "aarch64-macos", "-###", "-c", "empty.cpp"]
    said = subprocess.run(ask, cwd=TOP, capture_output=True, text=True, check=False).stderr
    folders = [TOP / folder for folder in re.findall(r'"-isystem" "([^"]+)"', said)]
    settings = re.findall(r'"-D" "(_LIBCPP\w+(?:=\w+)?)"', said)
    flags = ["--target=arm64-apple-macos14", "-nostdinc", *(f"-isystem{each}" for each in folders)]
    # Apple's math.h wants one part of float.h and <cfloat> the other, but Zig's libc++ includes it only once.
    flags += ["-includefloat.h", "-include__float_infinity_nan.h"]
    system = ["-DCMAKE_SYSTEM_NAME=Darwin", "-DCMAKE_SYSTEM_PROCESSOR=arm64", "-DCMAKE_OSX_SYSROOT=/"]
    system += ["-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", "-DCMAKE_INSTALL_NAME_TOOL=/bin/false"]
    return Toolchain([*flags, *(f"-D{each}" for each in settings)], [], system)


def compile_own_files() -> None:
    """The check in CI."""
    sources = sorted((ROOT / "lib/Core/Support/Posix").glob("*.cpp"))
    headers = ["-Iinclude", "-Ilib/Core", f"-idirafter{ENV}/include"]
    run(
        ENV / "bin/clang++-22",
        *toolchain().flags,
        "-std=c++20",
        "-fsyntax-only",
        "-Wall",
        "-Werror",
        *headers,
        *sources,
    )


def port(pattern: str) -> None:
    """The libraries of this machine are found for their headers, and never linked."""
    make_development_environment()
    folder = TOP / "build"
    ours = [builds.PYTHON, "-DONNXOPT_BUILD_TESTS=ON", "-DONNXOPT_WERROR=ON", "-DCMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG"]
    # Some objects wait for the worker.
    ours += ["-DCMAKE_CXX_LINK_EXECUTABLE=touch <TARGET>"]
    builds.configure(folder, [*builds.found_in_environment(), *toolchain().options(), *builds.CACHED, *ours])
    listing = subprocess.check_output([ENV / "bin/ninja", "-C", folder, "-t", "targets", "all"], text=True)
    objects = [name for name in re.findall(r"^(\S+\.o):", listing, re.MULTILINE) if re.search(pattern, name)]
    run(ENV / "bin/ninja", "-C", folder, *objects)
    print(f"dev: compiled {len(objects)} objects for macOS, and ran none")
