"""Linux on 64-bit ARM, tested under qemu."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from .. import builds, conda
from ..commands import run
from ..environment import DEVELOPMENT_SPEC, make_development_environment
from ..testing import OF_WHEEL, PYTEST, RUNTIMES, find, install_runtimes
from ..toolchain import Toolchain
from . import debian
from .cross import CrossBuild, pinned, pip_install, write_script

BUILD = CrossBuild("linux-aarch64")
TOOLCHAIN = Toolchain(
    ["--target=aarch64-linux-gnu", "--gcc-toolchain=/usr"],
    ["-fuse-ld=lld", "-Wl,--as-needed"],
    # With that function, LLVM would ask for a newer glibc than Ubuntu 22.04 has.
    ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64", "-DHAVE_DECL_ARC4RANDOM=0"],
)
PYTHON = BUILD.top / "python"
SITE = PYTHON / "lib/python3.11/site-packages"
# The root of the emulated system.
SYSTEM = BUILD.top / "system"
PROCESSOR = (
    "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\n"
)
# For the libstdc++ of GCC 12.
TAG = "manylinux_2_35_aarch64"


def install_system() -> None:
    shutil.rmtree(SYSTEM, ignore_errors=True)
    (SYSTEM / "proc").mkdir(parents=True)
    (SYSTEM / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    # ONNX Runtime crashes if this describes another kind of processor.
    cores = [f"processor\t: {index}\n{PROCESSOR}CPU revision\t: 4\n\n" for index in range(os.cpu_count() or 1)]
    (SYSTEM / "proc/cpuinfo").write_text("".join(cores))


def install_tools() -> None:
    for_tests = ["auditwheel", "lief", "lit", "nanobind-backend", "pillow", "pytest", "pytest-xdist", "pyyaml"]
    packages = [pinned("onnxruntime"), pinned("onnx", DEVELOPMENT_SPEC), *for_tests]
    runtime = pinned("opencv-python-headless", RUNTIMES)
    stamp, wanted = BUILD.top / "installed", "\n".join([*packages, runtime])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    install_system()
    conda.create_prefix(PYTHON, "--platform=linux-aarch64", "python=3.11", "pip", CONDA_OVERRIDE_GLIBC="2.28")
    platforms = ["manylinux2014_aarch64", *(f"manylinux_2_{minor}_aarch64" for minor in (26, 27, 28))]
    pip_install(SITE, platforms, *packages)
    pip_install(SITE, platforms, "--no-deps", runtime)
    stamp.write_text(wanted)


def is_program_for_arm(path: Path) -> bool:
    if not path.is_file() or path.is_symlink() or ".so" in path.name or not os.access(path, os.X_OK):
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header.endswith(b"\xb7\x00")


def emulate_programs(folder: Path) -> None:
    """This machine cannot start them, not even from an emulated program. So a script takes the place of each."""
    emulator: list[str | Path] = [shutil.which("qemu-aarch64") or "", "-cpu", "cortex-a53", "-L", SYSTEM]
    for program in filter(is_program_for_arm, [path for path in folder.rglob("*") if path.suffix != ".arm"]):
        real = program.rename(program.with_name(f"{program.name}.arm"))
        # With GLib's own allocator, qemu may hang when a program with threads starts another.
        write_script(program, *emulator, "-0", program, real, G_SLICE="always-malloc")


def emulate_build() -> None:
    shutil.rmtree(BUILD.emulated, ignore_errors=True)
    for part in ("bin", "lib"):
        shutil.copytree(BUILD.folder / part, BUILD.emulated / part, True, shutil.ignore_patterns("[A-Z]*"))
    emulate_programs(BUILD.emulated)


def test_wheel(wheel: Path, pattern: str) -> None:
    tests = [path for path in find(PYTEST, pattern) if path.is_relative_to(OF_WHEEL)]
    if not tests:
        return
    emulate_programs(PYTHON / "bin")
    python = PYTHON / "bin/python3.11"
    run(python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--force-reinstall", wheel)
    emulate_programs(SITE / "onnx_opt")
    pytest = ["-B", "-m", "pytest", "--quiet", "--numprocesses=auto", *map(str, tests)]
    variables = {"WHEEL": str(wheel), "ONNXOPT_BUILD": str(BUILD.emulated), "ONNXOPT_PORT": BUILD.name}
    run(python, *pytest, cwd=Path(tempfile.gettempdir()), variables=variables)


def port(pattern: str) -> None:
    debian.require(
        {"qemu-user": "/usr/bin/qemu-aarch64", "libstdc++-12-dev-arm64-cross": "/usr/aarch64-linux-gnu/include/c++/12"}
    )
    make_development_environment()
    install_runtimes()
    install_tools()
    (runtime,) = SITE.glob("onnxruntime/capi/libonnxruntime.so.1.*")
    # With the stable ABI, a module needs only Python's headers.
    BUILD.make(TOOLCHAIN, f"-DONNXRUNTIME_LIBRARY={runtime}", f"-DPython_INCLUDE_DIR={PYTHON}/include/python3.11")
    archive, wheel = BUILD.make_archive(".tar.gz"), builds.pack_wheel(BUILD.folder, BUILD.top, TAG)
    emulate_build()
    # The port's own tests compare it with this machine's.
    builds.DEVELOPMENT.make("onnx-opt")
    BUILD.run_tests(pattern, ARCHIVE=str(archive))
    test_wheel(wheel, pattern)
    print(f"dev: made {archive} and {wheel}")
