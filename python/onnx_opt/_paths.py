from __future__ import annotations

import os
from pathlib import Path

PREFIX = Path(__file__).resolve().parent / "prefix"
"""Where the tools lie. As CMAKE_PREFIX_PATH, it lets a plugin find the SDK."""

StrPath = str | os.PathLike[str]
