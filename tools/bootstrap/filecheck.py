"""Copies LLVM's FileCheck and `not`, which ship for the authors of plugins. Runs in the Python of .env.

conda-forge has built them against a newer libstdc++ than the wheel may ask for. Only one function is too new, and it
has an old twin.
"""

from __future__ import annotations

import lief

from .commands import ENV

FOLDER = ENV / "libexec/shipped"


def copy_tool(name: str) -> None:
    tool = lief.ELF.parse(ENV / "libexec/llvm" / name)
    assert tool
    if symbol := tool.get_dynamic_symbol("_ZSt28__throw_bad_array_new_lengthv"):
        needs, version = tool.find_version_requirement("libstdc++.so.6"), symbol.symbol_version
        assert needs and version and version.symbol_version_auxiliary
        too_new = str(version.symbol_version_auxiliary.name)
        symbol.name = "_ZSt17__throw_bad_allocv"
        version.as_global()
        needs.remove_aux_requirement(too_new)
    tool.remove(lief.ELF.DynamicEntry.TAG.RPATH)
    tool.write(str(FOLDER / name))
    (FOLDER / name).chmod(0o755)


if __name__ == "__main__":
    FOLDER.mkdir()
    copy_tool("FileCheck")
    copy_tool("not")
