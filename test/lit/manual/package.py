# REQUIRES: system-compiler
# UNSUPPORTED: sanitizers
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %root %build && rm -rf %t/*
"""The archive, away from the checkout and with an empty environment; and the tutorial against it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from follow import follow

root, build = map(Path, sys.argv[1:])
here = Path.cwd()


def run(*command, env=None):
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


run("cpack", "--config", build / "CPackConfig.cmake", "-B", here)
(archive,) = here.glob("onnx-opt-*.tar.gz")
shutil.unpack_archive(archive, "é place")
(prefix,) = (here / "é place").iterdir()
example = prefix / "share/onnx-opt/examples/attention-block.onnxtxt"
said = run(prefix / "bin/onnx-opt", "--pipeline=shrink", "--check", example, "-o", "out.onnx", env={"LD_DEBUG": "libs"})
loaded = [line.split("calling init: ")[1] for line in said.splitlines() if "calling init: " in line]
assert "same results" in said and any("libonnxruntime" in library for library in loaded)
assert all(library.startswith((str(prefix), "/lib", "/usr/lib")) for library in loaded), loaded
licences = {path.name for path in (prefix / "share/onnx-opt/licenses").iterdir() if any(path.iterdir())}
assert {"libonnx", "libprotobuf", "llvmdev", "onnxruntime", "libstdcxx"} <= licences, licences

# Of our environment, the tutorial gets only lit.
Path("tools").mkdir()
Path("tools/lit").symlink_to(shutil.which("lit"))
environment = {"PATH": os.pathsep.join([str(prefix / "bin"), str(here / "tools"), os.defpath])}
said = follow(root / "docs/extending.md", environment)
assert said.count("Passed: 1") == 2 and "1 acme.softplus" in said, said
assert len(Path("softplus/Softplus.cpp").read_text().splitlines()) < 30
run("cmake", "-S", prefix / "share/onnx-opt/plugins/template", "-B", "template", env=environment)
assert "Passed: 1" in run("cmake", "--build", "template", "--target", "check", env=environment)
