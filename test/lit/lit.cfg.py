import os
import shutil
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
build = Path(config.build_dir)
tools = here.parent / "tools"

config.name = "onnx-opt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".onnxtxt", ".test", ".py"]
config.excludes = ["Inputs", "lit.cfg.py"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "test" / "lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), str(Path(config.filecheck).parent), config.environment["PATH"]]
)
config.environment["PYTHONPATH"] = str(tools)
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.environment["OPENBLAS_NUM_THREADS"] = "1"
config.environment["ORT_DISABLE_TELEMETRY"] = "1"
for name in ("ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "CASE"):
    config.environment[name] = os.environ.get(name, "")
config.available_features.update(filter(shutil.which, ["chromium", "dot", "strace"]))
if all(shutil.which(tool, path=os.defpath) for tool in ("c++", "cmake", "make")):
    config.available_features.add("system-compiler")
if config.sanitized:
    config.available_features.add("sanitizers")
config.substitutions += [
    ("%cases", f'"{sys.executable}" "{tools / "cases.py"}"'),
    ("%agree", f'"{sys.executable}" "{tools / "agree.py"}"'),
    ("%python", f'"{sys.executable}"'),
    ("%build", str(build)),
    ("%lib", str(build / "lib")),
    ("%root", str(here.parents[1])),
]
