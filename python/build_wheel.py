"""build_wheel.py ARCHIVE: makes, beside the package's archive, a wheel of the same files."""

from __future__ import annotations

import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
METADATA = """Metadata-Version: 2.4
Name: onnx-opt
Version: {version}
Summary: LLVM's opt, for ONNX models
License-Expression: Apache-2.0
License-File: LICENSE
Requires-Python: >=3.10
Provides-Extra: onnx
Requires-Dist: onnx; extra == "onnx"
Description-Content-Type: text/markdown

"""


def tag_of(prefix: Path) -> str:
    """Names the newest C library that a program or library in `prefix` asks for."""
    binaries = [path.read_bytes() for path in prefix.glob("[bl]*/**/*") if path.is_file()]
    minor = max(int(number) for binary in binaries for number in re.findall(rb"\0GLIBC_2\.(\d+)", binary))
    return f"py3-none-manylinux_2_{minor}_{platform.machine()}"


def main(archive: Path) -> None:
    stem = archive.name.removesuffix(".tar.gz")
    version = stem.split("-")[2]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        shutil.copytree(HERE / "onnx_opt", root / "onnx_opt", ignore=shutil.ignore_patterns("__pycache__"))
        with tarfile.open(archive) as files:
            files.extractall(root, filter="data")
        prefix = (root / stem).rename(root / "onnx_opt/prefix")
        info = root / f"onnx_opt-{version}.dist-info"
        shutil.copytree(prefix / "share/onnx-opt/licenses", info / "licenses")
        shutil.copy(HERE.parent / "LICENSE", info / "licenses")
        (info / "METADATA").write_text(METADATA.format(version=version) + (HERE.parent / "README.md").read_text())
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag_of(prefix)}\n")
        commands = "".join(f"{tool.name} = onnx_opt.__main__:main\n" for tool in sorted((prefix / "bin").iterdir()))
        (info / "entry_points.txt").write_text(f"[console_scripts]\n{commands}")
        subprocess.run([sys.executable, "-m", "wheel", "pack", root, "--dest-dir", archive.parent], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
