"""The build folders, each with the options that it is configured with."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .commands import BUILD, ENV, LICENCES, ROOT, run, run_cmake
from .environment import DEVELOPMENT_SPEC, LIBRARIES, PACKAGES, is_installed, make_environment
from .toolchain import NATIVE

# What the archive and the wheel hold.
PRODUCTS = ["onnx-opt", "onnx-reduce", "example-plugins", "python-module"]
NATIVE_PLATFORM = "manylinux_2_28_x86_64"
# With these settings, checkouts share their objects.
CCACHE = [
    str(ENV / "bin/ccache"),
    f"base_dir={ROOT}",
    "hash_dir=false",
    "depend_mode=true",
    "compiler_check=%compiler% --version",
    "sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime",
]
CACHED = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={';'.join(CCACHE)}"]
PYTHON = "-DONNXOPT_BUILD_PYTHON=ON"


def found_in_environment() -> list[str]:
    (runtime,) = PACKAGES.glob("onnxruntime/capi/libonnxruntime.so.1.*")
    return [
        *NATIVE.options(),
        "-DONNXOPT_STATIC=ON",
        f"-DCMAKE_PREFIX_PATH={LIBRARIES};{ENV}",
        f"-DONNXRUNTIME_LIBRARY={runtime}",
        f"-DPython_ROOT_DIR={ENV}",
        f"-DFILECHECK={ENV}/libexec/shipped/FileCheck",
        f"-DONNXOPT_LICENSES={LICENCES}",
    ]


@dataclass(frozen=True)
class Build:
    folder: Path
    options: list[str]
    has_tests: bool = True  # Once the tools for them are installed.

    def configure(self) -> None:
        make_environment()
        tests = "ON" if self.has_tests and is_installed(DEVELOPMENT_SPEC) else "OFF"
        configure(self.folder, [*found_in_environment(), *self.options, f"-DONNXOPT_BUILD_TESTS={tests}"])

    def make(self, *targets: str) -> None:
        """Without targets, everything."""
        self.configure()
        run(ENV / "bin/ninja", "-C", self.folder, *targets)


def configure(folder: Path, options: list[str]) -> None:
    """Unless that was done with these options."""
    stamp, wanted = folder / "options.txt", "\n".join(options)
    if not stamp.exists() or stamp.read_text() != wanted:
        run_cmake(ROOT, folder, *options)
        stamp.write_text(wanted)


DEVELOPMENT = Build(BUILD, [*CACHED, PYTHON, "-DONNXOPT_WERROR=ON"])
# What `pip install` builds.
INSTALLED = Build(BUILD / "installed", [PYTHON], has_tests=False)
RELEASE = Build(BUILD / "release", [*CACHED, PYTHON, "-DONNXOPT_LTO=ON"], has_tests=False)
# An interpreter cannot load a library that was built with the sanitizers.
SANITIZED = Build(BUILD / "sanitize", [*CACHED, "-DONNXOPT_SANITIZE=ON"])
FUZZING = Build(BUILD / "fuzzing", [*SANITIZED.options, "-DONNXOPT_FUZZ=ON"])
LINTED = Build(BUILD / "tidy", [PYTHON, "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"])


def configure_sanitizers() -> None:
    # The libraries are not instrumented, so they do not keep the annotations of containers and arenas up to date.
    os.environ["ASAN_OPTIONS"] = "detect_container_overflow=0:allow_user_poisoning=0:exitcode=99"
    os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT / 'test/sanitizer.supp'}:print_suppressions=0"
    os.environ["UBSAN_OPTIONS"] = "print_stacktrace=1:exitcode=99"


def pack_wheel(built: Path, folder: Path, platform: str = NATIVE_PLATFORM) -> Path:
    for stale in folder.glob("onnx_opt-*.whl"):
        stale.unlink()
    hatchling: list[str | Path] = [ENV / "bin/hatchling", "build", "--target", "wheel", "--directory", folder]
    run(*hatchling, variables={"ONNXOPT_BUILD": str(built), "ONNXOPT_PLATFORM": platform})
    return next(folder.glob("onnx_opt-*.whl"))


def make_wheel(build: Build) -> Path:
    build.make(*PRODUCTS)
    return pack_wheel(build.folder, build.folder)
