"""The Clang of .env, set up for one system."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field

from . import conda
from .commands import CC, CXX, ENV, run

# <iostream> now leaves it to the library to set up std::cout, which an old library does only when it is asked.
STREAMS = """
#include <ios>
namespace std { void ios_base_library_init() {} }
__attribute__((init_priority(101))) static std::ios_base::Init streams;
"""


@dataclass(frozen=True)
class Toolchain:
    flags: list[str]
    link_flags: list[str]
    system: list[str] = field(default_factory=list)  # What tells CMake that it cross-compiles.

    def options(self) -> list[str]:
        """For CMake."""
        return [
            *(f"-DCMAKE_C_COMPILER={CC}", f"-DCMAKE_CXX_COMPILER={CXX}", *self.system),
            *(f"-DCMAKE_{language}_FLAGS={shlex.join(self.flags)}" for language in ("ASM", "C", "CXX")),
            *(f"-DCMAKE_{kind}_LINKER_FLAGS={shlex.join(self.link_flags)}" for kind in ("EXE", "SHARED", "MODULE")),
        ]


TRIPLE = "x86_64-conda-linux-gnu"
OLD_LIBRARIES = ENV / "old-libraries"
NATIVE = Toolchain(
    [f"--target={TRIPLE}", f"--sysroot={ENV / TRIPLE}/sysroot", f"--gcc-toolchain={ENV}"],
    ["-fuse-ld=lld", f"-L{OLD_LIBRARIES}", "-Wl,--exclude-libs,libstdc++.a:libgcc.a,--as-needed"],
)


def install_old_libraries() -> None:
    """With them NATIVE links as the toolchain of a manylinux image does, so that the result runs on old systems.

    A process has one libstdc++, and under Python that is the system's. The standard manylinux_2_28 promises only that
    of GCC 7 there. So programs are linked against that release, and take the few newer functions from the static
    library.
    """
    conda.create_prefix(OLD_LIBRARIES, "--no-deps", "libstdcxx-ng=7.5", "libgcc-ng=7.5")
    (OLD_LIBRARIES / "streams.cpp").write_text(STREAMS)
    run(CXX, *NATIVE.flags, "-c", "-O2", "-fPIC", "-fvisibility=hidden", "streams.cpp", cwd=OLD_LIBRARIES)
    run(ENV / "bin/llvm-ar", "rcs", "libstreams.a", "streams.o", cwd=OLD_LIBRARIES)
    # The linker finds these scripts in place of the libraries of the same names.
    (OLD_LIBRARIES / "libstdc++.so").write_text("GROUP ( lib/libstdc++.so.6 libstreams.a libstdc++.a )\n")
    (OLD_LIBRARIES / "libgcc_s.so").write_text("GROUP ( lib/libgcc_s.so.1 -lgcc )\n")
