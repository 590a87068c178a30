# RUN: %python %s %root
"""Each folder includes only what docs/architecture.md lets it."""

import re
import sys
from pathlib import Path

root = Path(sys.argv[1])
table = (root / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(\w+)` \|", table.split("These stand on the core")[0], re.MULTILINE)
assert sorted(LAYERS) == sorted(path.name for path in (root / "lib/Core").iterdir() if path.is_dir())
USERS = {"Check": {"Check", "Report", "Driver"}, "Report": {"Report", "Driver"}, "Driver": {"Driver"}}
LIBRARIES = {
    "onnx/": {"IO", "Ops"},
    "google/protobuf": {"IO", "Ops"},
    "onnxruntime": {"Worker"},
    "yaml-cpp": {"Pipeline"},
    "miniz/": {"IO"},
    "Eigen/": {"Numerics"},
    "png.h": {"IO"},
    "turbojpeg.h": {"IO"},
    "sys/": {"Support"},
    "unistd.h": {"Support"},
    "dlfcn.h": {"Support"},
    "immintrin.h": {"Support"},
}


def breaches(path):
    parts = path.relative_to(root).parts
    layer = parts[2] if parts[:2] in (("lib", "Core"), ("include", "onnxopt")) and parts[2] in LAYERS else None
    part = layer or parts[1]
    text = path.read_text()
    for header in re.findall(r'^#include [<"](.*)[>"]', text, re.MULTILINE):
        is_private = (root / "lib/Core" / header).exists()
        folder = header.removeprefix("onnxopt/").split("/")[0]
        if layer and folder in LAYERS and LAYERS.index(folder) > LAYERS.index(layer):
            yield f"{header} is of a later layer"
        if is_private and (parts[0] in ("include", "plugins") or parts[:2] == ("lib", "Passes")):
            yield f"{header} is private"
        if (
            folder in USERS
            and parts[0] != "tools"
            and (parts[2] if parts[0] == "include" else part) not in USERS[folder]
        ):
            yield f"{header} is of a later library"
        if any(
            header.startswith(name) and (part not in users or parts[0] == "include")
            for name, users in LIBRARIES.items()
        ):
            yield f"{header} is not for this folder"
    if parts[0] == "lib" and parts[1] != "Report" and re.search(r"llvm::(errs|outs)\(|std::(cout|cerr)|cl::opt", text):
        yield "library code neither prints nor reads flags"
    if parts[0] == "lib" and part != "Worker" and re.search(r"\b(_?exit|fork)\(", text):
        yield "library code neither exits nor forks"


tops = ("include", "lib", "plugins", "tools/onnx-opt", "tools/onnx-reduce")
sources = [path for top in tops for path in (root / top).rglob("*.[ch]*")]
found = [f"{path}: {breach}" for path in sources if path.suffix in (".h", ".cpp") for breach in breaches(path)]
assert len(sources) > 100 and not found, "\n".join(found)
