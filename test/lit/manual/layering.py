# RUN: %python %s %root
"""Each folder includes only what docs/architecture.md lets it."""

import re
import sys
from pathlib import Path

root = Path(sys.argv[1])
table = (root / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `(\w+)` \|", table.split("\n## ")[1], re.MULTILINE)
assert sorted(LAYERS) == sorted(path.name for path in (root / "lib/Core").iterdir() if path.is_dir())
LIBRARIES = {
    "onnx/": {"IO", "Ops"},
    "google/protobuf": {"IO", "Ops"},
    "onnxruntime": {"Runtime"},
    "yaml-cpp": {"Pipeline"},
    "zip.h": {"IO"},
    "sys/": {"Support"},
    "unistd.h": {"Support"},
}


def breaches(path):
    parts = path.relative_to(root).parts
    layer = parts[2] if parts[:2] in (("lib", "Core"), ("include", "onnxopt")) and parts[2] in LAYERS else None
    text = path.read_text()
    for header in re.findall(r'^#include [<"](.*)[>"]', text, re.MULTILINE):
        is_private = (root / "lib/Core" / header).exists()
        folder = header.removeprefix("onnxopt/").split("/")[0]
        if layer and folder in LAYERS and LAYERS.index(folder) > LAYERS.index(layer):
            yield f"{header} is of a later layer"
        if is_private and (parts[0] in ("include", "plugins") or parts[:2] == ("lib", "Passes")):
            yield f"{header} is private"
        if folder in ("Check", "Report") and parts[0] != "tools" and parts[1] not in (folder, "Report"):
            yield f"{header} is for the tools"
        if any(
            header.startswith(name) and (layer not in users or parts[0] == "include")
            for name, users in LIBRARIES.items()
        ):
            yield f"{header} is not for this folder"
    if parts[0] == "lib" and parts[1] != "Report" and re.search(r"llvm::(errs|outs)\(|std::(cout|cerr|exit)", text):
        yield "library code neither prints nor exits"


sources = [path for top in ("include", "lib", "plugins", "tools") for path in (root / top).rglob("*.[ch]*")]
found = [f"{path}: {breach}" for path in sources if path.suffix in (".h", ".cpp") for breach in breaches(path)]
assert len(sources) > 100 and not found, "\n".join(found)
