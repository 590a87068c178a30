"""Makes .env/portable, with which our new compiler's programs run on old systems. Runs in the Python of .env.

A process has one libstdc++, and under Python that is the system's. The manylinux_2_28 standard promises only that of
GCC 8 there. So the linker is shown a libstdc++.so.6 with only the symbols that were in it, and takes the few newer
functions from the static library.
"""

from __future__ import annotations

import subprocess
from collections import defaultdict
from pathlib import Path

import lief

from .commands import CXX, ENV, run

FOLDER = ENV / "portable"
NEWEST_VERSIONS = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}

# <iostream> now leaves it to the library to set up std::cout, which an old library does only when it is asked.
STREAMS = """
#include <ios>
namespace std { void ios_base_library_init() {} }
__attribute__((init_priority(101))) static std::ios_base::Init streams;
"""


def compiler_file(name: str) -> Path:
    return Path(subprocess.check_output([CXX, f"-print-file-name={name}"], text=True).strip())


def read(path: Path) -> lief.ELF.Binary:
    binary = lief.ELF.parse(path)
    assert binary, path
    return binary


def numbers_if_promised(version: str) -> tuple[int, ...]:
    family, _, digits = version.rpartition("_")
    if family not in NEWEST_VERSIONS or not digits[0].isdigit():
        return ()
    numbers = tuple(map(int, digits.split(".")))
    return numbers if numbers <= NEWEST_VERSIONS[family] else ()


def version_of(symbol: lief.ELF.Symbol) -> str:
    auxiliary = symbol.symbol_version.symbol_version_auxiliary if symbol.symbol_version else None
    return str(auxiliary.name) if auxiliary else ""


def empty_definition(symbol: lief.ELF.Symbol) -> str:
    name = str(symbol.name)
    if symbol.type == lief.ELF.Symbol.TYPE.TLS:
        section, kind = '.section .tbss,"awT",@nobits', "tls_object"
    elif symbol.type == lief.ELF.Symbol.TYPE.OBJECT:
        section, kind = ".bss", "object"
    else:
        section, kind = ".text", "function"
    declaration = f".globl {name}; .type {name},@{kind}; .size {name},{symbol.size}"
    return f"{section}; .balign 32; {declaration}; {name}: .zero {max(symbol.size, 1)}\n"


def make_old_library() -> None:
    library = read(compiler_file("libstdc++.so"))
    defined = [symbol for symbol in library.dynamic_symbols if symbol.value or symbol.size]
    promised = [symbol for symbol in defined if numbers_if_promised(version_of(symbol))]
    # Of a symbol's versions, the newest that is promised stays.
    promised.sort(key=lambda symbol: numbers_if_promised(version_of(symbol)))
    symbols = {str(symbol.name): symbol for symbol in promised}
    names_by_version = defaultdict(list)
    for name, symbol in symbols.items():
        names_by_version[version_of(symbol)].append(name)
    versions = [f"{version} {{ {'; '.join(names)}; }};\n" for version, names in names_by_version.items()]
    (FOLDER / "old.map").write_text("".join(versions))
    (FOLDER / "old.s").write_text("".join(map(empty_definition, symbols.values())))
    options = ["-shared", "-nostdlib", "-Wl,-soname,libstdc++.so.6,--version-script=old.map,-z,noexecstack"]
    run(CXX, *options, "old.s", "-o", "libstdc++-old.so", cwd=FOLDER)


def make_linker_scripts() -> None:
    """The linker finds these in place of the libraries of the same names."""
    (FOLDER / "streams.cpp").write_text(STREAMS)
    run(CXX, "-c", "-O2", "-fPIC", "-fvisibility=hidden", "streams.cpp", cwd=FOLDER)
    run(ENV / "bin/x86_64-conda-linux-gnu-ar", "rcs", "libstreams.a", "streams.o", cwd=FOLDER)
    (FOLDER / "libstdc++.so").write_text("GROUP ( libstdc++-old.so libstreams.a libstdc++.a )\n")
    (FOLDER / "libgcc_s.so").write_text("GROUP ( -lgcc libgcc_s.so.1 )\n")


def copy_test_tools() -> None:
    """LLVM's FileCheck and `not` ship with the SDK. One function that they import is too new, and has an old twin."""
    for name in ("FileCheck", "not"):
        tool = read(ENV / "libexec/llvm" / name)
        if symbol := tool.get_dynamic_symbol("_ZSt28__throw_bad_array_new_lengthv"):
            version, needs = version_of(symbol), tool.find_version_requirement("libstdc++.so.6")
            assert needs and symbol.symbol_version
            symbol.name = "_ZSt17__throw_bad_allocv"
            symbol.symbol_version.as_global()
            needs.remove_aux_requirement(version)
        tool.remove(lief.ELF.DynamicEntry.TAG.RPATH)
        tool.write(str(FOLDER / name))
        (FOLDER / name).chmod(0o755)


def drop_run_path() -> None:
    """conda has its compiler write the path of .env into every program."""
    specs = compiler_file("specs")
    text = specs.read_text().replace(f"-rpath {ENV}/lib", "")
    specs.unlink()
    specs.write_text(text)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    drop_run_path()
    make_old_library()
    make_linker_scripts()
    copy_test_tools()
