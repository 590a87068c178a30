"""cases.py FILE ARG...: runs `onnx-opt ARG...` on each small model in FILE.

A line `#--- what it shows` starts a case. FileCheck holds the dump, followed by the remarks, against the case's CHECK
lines. If the model changed, both versions are run and must agree. In a title such as `#--- drop-cast: of a float`, the
word before the colon takes the place of `@` in the arguments. Further directives in a case:

    # OPSET: 13      the header to supply, unless the case has its own; 18 by default
    # FLAGS: ...     more arguments
    # UNCHANGED      the model must come out as it went in; without this it must change
    # DECLINES: why  the same, with a remark that says so
    # FAILS          onnx-opt must exit with 1
    # NO-RUN         the runtime cannot run the model, or its results are not meant to stay
    # GIVEN: x=0     run on these inputs, written with NumPy's names; the model may then change or not
    # IN-FLOAT16     with GIVEN, run the result in ONNX's reference evaluator, which does not compute in float32
    # SAMPLES        the result must give for a batch what the original gives for each sample

`# NOT-EMPTY`, before the first case, leaves out the runs in which a dynamic dim is 0. `# REWRITE: name` there
tells verify.py that all cases are about that one.

With the environment variable CASE, only the cases whose title holds that text are run.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import agree
import numpy as np


def directive(case: str, name: str) -> str | None:
    found = re.search(rf"^# {name}\b(?!-):?(.*)$", case, re.MULTILINE)
    return found[1].strip() if found else None


def cases_in(path: Path) -> list[str]:
    return re.split(r"^(?=#--- )", path.read_text(), flags=re.MULTILINE)[1:]


def subject_of(case: str) -> str:
    return case.removeprefix("#--- ").splitlines()[0].split(":")[0]


def model_text(case: str) -> str:
    header = f'<ir_version: 10, opset_import: ["" : {directive(case, "OPSET") or 18}]>\n'
    return case if "<ir_version" in case else header + case


def onnx_opt(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["onnx-opt", "--remarks", *arguments], capture_output=True, text=True, check=False)


def run_case(case: str, arguments: list[str], folder: Path) -> None:
    source, result = folder / "case.onnxtxt", folder / "result.onnx"
    source.write_text(model_text(case))
    subject = subject_of(case)
    arguments = [argument.replace("@", subject) for argument in arguments]
    arguments = [*arguments, *shlex.split(directive(case, "FLAGS") or ""), "--verify-each", str(source)]
    run = onnx_opt(*arguments)
    output = run.stdout + re.split(r"^ +before +after$", run.stderr, flags=re.MULTILINE)[0]
    fails, unchanged = directive(case, "FAILS") is not None, directive(case, "UNCHANGED") is not None
    if reason := directive(case, "DECLINES"):
        assert re.search(f"remark: .*{re.escape(reason)}", run.stderr), f"no such remark\n{output}"
        unchanged = True
    assert run.returncode == int(fails), f"exit status {run.returncode}\n{output}"
    given = directive(case, "GIVEN")
    if "# CHECK" in case or not (unchanged or given):
        check = subprocess.run(["FileCheck", source], input=output, capture_output=True, text=True, check=False)
        assert check.returncode == 0, f"{check.stderr.splitlines()[0:2]}\n{output}"
    if fails:
        return
    if unchanged or not given:
        is_same = run.stdout == onnx_opt(source).stdout
        assert is_same == unchanged, f"expected {'no' if unchanged else 'a'} change\n{output}"
    if unchanged or directive(case, "NO-RUN") is not None:
        return
    onnx_opt(*arguments, "-o", result).check_returncode()
    models = agree.load(source), agree.load(result)
    if given:
        inputs = eval(f"dict({given})", vars(np))
        agree.assert_agree_on(*models, inputs, in_float16=directive(case, "IN-FLOAT16") is not None)
    elif directive(case, "SAMPLES") is not None:
        agree.assert_agree_on_each_sample(*models)
    else:
        agree.assert_agree(*models)


def main(path: str, *arguments: str) -> int:
    cases = cases_in(Path(path))
    if directive(Path(path).read_text(), "NOT-EMPTY") is not None:
        agree.SIZES[:] = filter(all, agree.SIZES)
    chosen = [case for case in cases if os.environ.get("CASE", "") in case.splitlines()[0]]
    failures = 0
    for case in chosen:
        try:
            with tempfile.TemporaryDirectory() as folder:
                run_case(case, list(arguments), Path(folder))
        except Exception as error:  # Each failing case is reported.
            failures += 1
            print(f"FAILED {case.splitlines()[0]}\n{error}\n", file=sys.stderr)
    return 1 if failures or not chosen else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
