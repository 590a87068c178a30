from __future__ import annotations

import os
import sys
from pathlib import Path

PREFIX = Path(__file__).resolve().parent / "prefix"
"""Where the tools lie. As CMAKE_PREFIX_PATH, it lets a plugin find the SDK."""

# Windows has no run paths, by which the module would find its libraries.
if sys.platform == "win32":
    os.add_dll_directory(str(PREFIX / "bin"))

StrPath = str | os.PathLike[str]
