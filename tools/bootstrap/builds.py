"""The build folders, each with the options that it is configured with."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .commands import BUILD, ENV, ROOT, run, run_cmake
from .environment import make_environment

SYSROOT = ENV / "x86_64-conda-linux-gnu" / "sysroot"
# What the archive and the wheel hold.
PRODUCTS = ["onnx-opt", "onnx-reduce", "example-plugins", "python-module"]
# With these settings, checkouts share their objects.
CCACHE = [
    str(ENV / "bin/ccache"),
    f"base_dir={ROOT}",
    "hash_dir=false",
    "compiler_check=%compiler% --version",
    "sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime",
]
CACHED = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={';'.join(CCACHE)}"]
CLANG_FLAGS = f"--target=x86_64-conda-linux-gnu --sysroot={SYSROOT}"
SANITIZERS = [
    "-DONNXOPT_SANITIZE=ON",
    f"-DCMAKE_C_COMPILER={ENV}/bin/clang-22",
    f"-DCMAKE_CXX_COMPILER={ENV}/bin/clang++-22",
    f"-DCMAKE_C_FLAGS={CLANG_FLAGS}",
    f"-DCMAKE_CXX_FLAGS={CLANG_FLAGS} -Xclang -fno-pch-timestamp",
]


@dataclass(frozen=True)
class Build:
    folder: Path
    options: list[str]

    def configure(self) -> None:
        make_environment()
        if not (self.folder / "build.ninja").exists():
            run_cmake(ROOT, self.folder, *self.options)

    def make(self, *targets: str) -> None:
        """Without targets, everything."""
        self.configure()
        run(ENV / "bin/ninja", "-C", self.folder, *targets)


DEVELOPMENT = Build(BUILD, [*CACHED, "-DONNXOPT_WERROR=ON"])
RELEASE = Build(BUILD / "release", [*CACHED, "-DONNXOPT_LTO=ON", "-DONNXOPT_BUILD_TESTS=OFF"])
SANITIZED = Build(BUILD / "sanitize", [*CACHED, *SANITIZERS])
FUZZING = Build(BUILD / "fuzzing", [*CACHED, *SANITIZERS, "-DONNXOPT_FUZZ=ON"])
# clang-tidy cannot read GCC's precompiled headers.
LINTED = Build(BUILD / "tidy", ["-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"])


def configure_sanitizers() -> None:
    # The libraries are not instrumented, so they do not keep the annotations of containers and arenas up to date.
    os.environ["ASAN_OPTIONS"] = "detect_container_overflow=0:allow_user_poisoning=0:exitcode=99"
    os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT / 'test/sanitizer.supp'}:print_suppressions=0"
    os.environ["UBSAN_OPTIONS"] = "print_stacktrace=1:exitcode=99"


def make_wheel(build: Build) -> Path:
    build.make(*PRODUCTS)
    for stale in build.folder.glob("onnx_opt-*.whl"):
        stale.unlink()
    hatchling: list[str | Path] = [ENV / "bin/hatchling", "build", "--target", "wheel", "--directory", build.folder]
    run(*hatchling, ONNXOPT_BUILD=str(build.folder))
    return next(build.folder.glob("onnx_opt-*.whl"))
