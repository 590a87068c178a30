"""Sets up lit for the tests of a plugin."""

from __future__ import annotations

import os
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnx_opt._paths import PREFIX, StrPath


def configure_lit(config: Any, folder: StrPath, plugins: Sequence[StrPath] = ()) -> None:
    """Makes the .onnxtxt and .test files in `folder` a suite. Call it from the lit.cfg.py there.

    The tests find onnx-opt, FileCheck and `not` on the path. %onnx-opt is onnx-opt with `plugins`, whose paths are
    relative to `folder`.
    """
    import lit.formats

    root = Path(folder).absolute()
    config.name = root.name
    config.test_format = lit.formats.ShTest()
    config.suffixes = [".onnxtxt", ".test"]
    config.excludes = ["Inputs"]
    config.test_source_root = config.test_exec_root = str(root)
    tools = [sysconfig.get_path("scripts"), str(PREFIX / "libexec/onnx-opt")]
    config.environment["PATH"] = os.pathsep.join([*tools, config.environment["PATH"]])
    loads = [f"--load-pass-plugin={root / plugin}" for plugin in plugins]
    config.substitutions.append(("%onnx-opt", shlex.join([sys.executable, "-m", "onnx_opt", *loads])))
