"""Where the benchmarks keep their files, and the Python environments in which their peers and exporters run."""

from __future__ import annotations

import functools
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build/release"
WORK = HERE.parent / "build/bench"
ONNX_OPT = BUILD / "bin" / "onnx-opt"
# onnxsim imports PyTorch where it finds it, so that has an environment of its own.
PACKAGES = {
    "peers": ["onnxsim==0.8.1", "onnxslim==0.1.98", "onnxscript==0.7.2", "onnxruntime==1.32.0", "huggingface_hub"],
    "torch": ["torch", "transformers==4.57.*", "onnx", "onnxscript"],
    "optimum": ["optimum-onnx", "onnxruntime", "scikit-image", "timm"],
    "nncf": ["nncf", "onnx", "onnxruntime==1.32.0"],
    "genai": ["onnxruntime-genai==0.18.*", "onnxruntime", "onnx-ir", "torch", "transformers>=5"],
}


def python_with(name: str) -> Path:
    folder, wanted = WORK / name, "\n".join(PACKAGES[name])
    if not (stamp := folder / "installed").exists() or stamp.read_text() != wanted:
        print(f"bench: installing {name} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *PACKAGES[name]], check=True)
        stamp.write_text(wanted)
    return folder / "bin/python"


@functools.cache
def python_with_our_wheel() -> Path:
    """The peers' Python, so that all use the same onnx."""
    python, (wheel,) = python_with("peers"), BUILD.glob("onnx_opt-*.whl")
    for options in (["--force-reinstall", "--no-deps"], []):
        subprocess.run([python, "-m", "pip", "install", "--quiet", *options, wheel], check=True)
    return python
