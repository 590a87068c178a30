"""Windows on x86-64: built with the libraries of MinGW-w64, and tested under Wine."""

from __future__ import annotations

import shutil
from pathlib import PureWindowsPath

from .. import builds, conda
from ..commands import ENV, ROOT, run
from ..environment import DEVELOPMENT_SPEC, make_development_environment
from ..testing import RUNTIMES, install_runtimes
from ..toolchain import Toolchain
from . import debian
from .cross import CrossBuild, pinned, pip_install, write_script

BUILD = CrossBuild("windows-x86_64")
TRIPLE = "x86_64-w64-mingw32"
TOOLCHAIN = Toolchain(
    # GCC has built libstdc++, with thread-local storage of its own kind.
    [f"--target={TRIPLE}", "--sysroot=/usr", "-femulated-tls"],
    ["-fuse-ld=lld", "-pthread"],
    ["-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_SYSTEM_PROCESSOR=x86_64", f"-DCMAKE_RC_COMPILER={TRIPLE}-windres"],
)
PYTHON = BUILD.top / "python"
SITE = PYTHON / "Lib/site-packages"
WINE = {
    "WINEPREFIX": str(BUILD.top / "wine"),
    "WINEDEBUG": "-all",
    "WINEPATH": ";".join(str(PureWindowsPath("Z:", folder)) for folder in (BUILD.folder / "bin", PYTHON)),
    # No offer to download .NET or a browser, and no debugger after a crash. NumPy needs Python's own C library.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=;ucrtbase=n,b",
    "LC_ALL": "C.UTF-8",
}


def compile_own_files() -> None:
    """The check in CI. It takes this machine's headers of LLVM, which differ from Windows' by one macro."""
    BUILD.top.mkdir(parents=True, exist_ok=True)
    (prelude := BUILD.top / "prelude.h").write_text("#include <llvm/Config/llvm-config.h>\n#undef LLVM_ON_UNIX\n")
    sources = sorted((ROOT / "lib/Core/Support/Windows").glob("*.cpp"))
    headers = ["-Iinclude", "-Ilib/Core", f"-idirafter{ENV}/include", "-DNOMINMAX", "-D_WIN32_WINNT=0x0A00"]
    headers += ["-include", str(prelude)]
    run(ENV / "bin/clang++-22", *TOOLCHAIN.flags, "-std=c++20", "-fsyntax-only", "-Wall", "-Werror", *headers, *sources)


def install_python() -> None:
    """onnx-opt starts one to read texts, to try a result in a runtime, and for a --runner."""
    conda.create_prefix(PYTHON, "--platform=win-64", "python=3.11")
    # Later tokenizers need a library that Wine 8 lacks.
    pip_install(SITE, ["win_amd64"], "--no-deps", pinned("openvino", RUNTIMES), "tokenizers==0.15.2")
    pip_install(SITE, ["win_amd64"], pinned("onnx", DEVELOPMENT_SPEC), pinned("onnxruntime"))


def emulate() -> None:
    shutil.rmtree(BUILD.emulated, ignore_errors=True)
    # With random addresses, Wine now and then fails to start.
    write_script(BUILD.emulated / "bin/wine", "setarch", "--addr-no-randomize", shutil.which("wine") or "", **WINE)
    for program in BUILD.folder.glob("bin/*.exe"):
        write_script(BUILD.emulated / "bin" / program.stem, BUILD.emulated / "bin/wine", program)
    shutil.copytree(BUILD.folder / "lib", BUILD.emulated / "lib", ignore=shutil.ignore_patterns("[A-Z]*", "*.a"))


def port(pattern: str) -> None:
    debian.require(
        {
            "wine": "/usr/bin/wine",
            "wine64": "/usr/lib/wine/wine64",
            "g++-mingw-w64-x86-64-posix": f"/usr/bin/{TRIPLE}-g++-posix",
        }
    )
    make_development_environment()
    install_runtimes()
    runtime = SITE / "onnxruntime/capi/onnxruntime.dll"
    if not runtime.exists():
        install_python()
    python = [f"-DPython_INCLUDE_DIR={PYTHON}/include", f"-DPython_LIBRARY={PYTHON}/libs/python311.lib"]
    BUILD.make(TOOLCHAIN, f"-DONNXRUNTIME_LIBRARY={runtime}", *python)
    archive, wheel = BUILD.make_archive(".zip"), builds.pack_wheel(BUILD.folder, BUILD.top, "win_amd64")
    emulate()
    (BUILD.top / "wine").mkdir(exist_ok=True)
    # Wine would otherwise start its server and its services anew for each command.
    run("sh", "-c", "wineserver --kill; wineserver --wait; wineserver --persistent", variables=WINE)
    try:
        run("wine", "wineboot", "--init", variables=WINE)
        run("wine", "winecfg", "-v", "win10", variables=WINE)
        BUILD.run_tests(pattern, ARCHIVE=str(archive), WINDOWS_WHEEL=str(wheel), WINEPREFIX=WINE["WINEPREFIX"])
    finally:
        run("wineserver", "--kill", variables=WINE)
    print(f"dev: made {archive} and {wheel}")
