"""mutate.py BUILD COUNT: removes guards of patterns one at a time, and sees whether COUNT generated models notice.

Each mutant is a copy of the library in a temporary folder. The sources and BUILD stay as they are.
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
PATTERNS = TOOLS.parents[1] / "lib/Passes/Patterns"

# The file, and the condition under which the rewrite declines.
GUARDS = [
    ("Activations", "low > high"),
    ("Activations", "!sameShape(rewriter.typeOf(root.result()), rewriter.typeOf(x))"),
    ("Arithmetic", "!keepsShapeOf(node, kept, rewriter)"),
    ("Casts", "!holdsExactly(inner->to, source)"),
    ("Concats", "sameAxis(concat, *inner, rewriter)"),
    ("MatMuls", "!keepsShapeOf(add, product->result(), rewriter)"),
    ("Reductions", "!sameShape(rewriter.typeOf(toggled), rewriter.typeOf(reshape.result()))"),
    ("Pads", "amount < 0 || (!isSpatial && amount != 0)"),
    ("Reductions", "!ops::has(*reduce.node, ops::Property::Composes)"),
]


def build_mutant(build: Path, family: str, condition: str, folder: Path) -> Path:
    source, mutant = PATTERNS / f"{family}.cpp", folder / "Mutant.cpp"
    text = source.read_text()
    assert condition in text, f"{source} no longer has the guard {condition}"
    mutant.write_text(text.replace(condition, "false" if f"if ({condition}" in text else "true", 1))
    commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "OnnxOptCore"], text=True)
    (compile_,) = (line for line in commands.splitlines() if line.endswith(str(source)))
    compile_ = compile_.split(" -MD ")[0] + f" -w -I{PATTERNS} -c {mutant} -o {folder}/Mutant.o"
    link = commands.splitlines()[-1].replace("-o lib/", f"-o {folder}/")
    link = " ".join(
        f"{folder}/Mutant.o" if word.endswith(f"Patterns/{family}.cpp.o") else word for word in link.split()
    )
    subprocess.run(f"{compile_} && {link}", shell=True, cwd=build, check=True)
    return folder / "libOnnxOptCore.so"


def main(build: Path, count: str) -> None:
    for family, condition in GUARDS:
        with tempfile.TemporaryDirectory() as name:
            library = build_mutant(build, family, condition, Path(name))
            server = Path(name) / "optimize-many"
            server.write_text(f"#!/bin/sh\nLD_PRELOAD={library} exec {build}/bin/optimize-many\n")
            server.chmod(0o755)
            environment = os.environ | {"PATH": f"{name}{os.pathsep}{os.environ['PATH']}"}
            command = [sys.executable, str(TOOLS / "fuzz.py"), name, "0", count, "shrink"]
            with subprocess.Popen(
                command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
            ) as fuzzer:
                assert fuzzer.stdout
                seed = re.match(r"seed \d+", fuzzer.stdout.readline())
                os.killpg(fuzzer.pid, signal.SIGKILL)
        print(f"{family}: {condition}: {'caught by ' + seed[0] if seed else 'missed'}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
