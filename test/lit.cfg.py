import os
import shutil
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
build = Path(config.build_dir)
# A port has them in a folder of their own, where an emulator starts them.
programs = Path(lit_config.params.get("programs", build))
tools = here / "tools"

config.name = "onnx-opt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".onnxtxt", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "test")
config.environment["PATH"] = os.pathsep.join(
    [
        str(programs / "bin"),
        str(Path(config.filecheck).parent),
        str(Path(sys.executable).parent),
        config.environment["PATH"],
    ]
)
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["OPENBLAS_NUM_THREADS"] = "1"
config.environment["ORT_DISABLE_TELEMETRY"] = "1"
lavapipe = here.parent / ".env/lavapipe"
config.environment["VK_ICD_FILENAMES"] = str(lavapipe / "share/vulkan/icd.d/lvp_icd.x86_64.json")
config.environment["LD_LIBRARY_PATH"] = str(lavapipe / "loader")
for name in ("ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "CASE"):
    config.environment[name] = os.environ.get(name, "")
config.available_features.update(filter(shutil.which, ["chromium", "strace"]))
if config.sanitized:
    config.available_features.add("sanitizers")
if port := lit_config.params.get("port"):
    config.available_features.update(["emulated", port])
is_windows = port == "windows-x86_64"
config.substitutions += [
    ("%run-script", "wine cmd /c" if is_windows else ""),
    ("%library-suffix", ".dll" if is_windows else ".so"),
    ("%cases", f'"{sys.executable}" "{tools / "cases.py"}"'),
    ("%agree", f'"{sys.executable}" "{tools / "agree.py"}"'),
    ("%python", f'"{sys.executable}"'),
    ("%lib", str(programs / "lib")),
    ("%root", str(here.parent)),
]
