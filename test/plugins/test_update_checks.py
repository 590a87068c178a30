"""The lines that onnx-opt-update-checks writes."""

import subprocess
import sys
from pathlib import Path

import pytest
from places import ROOT

SCRIPT = ROOT / "tools/update-checks/onnx-opt-update-checks"


def update(path):
    subprocess.run([sys.executable, SCRIPT, path], check=True)


def passes(path, *flags):
    dump = subprocess.check_output(["onnx-opt", "--quiet", path, *flags])
    return subprocess.run(["FileCheck", path], input=dump, capture_output=True).returncode == 0


@pytest.fixture
def updated():
    path = Path("a test.onnxtxt")
    header = '# RUN: onnx-opt -p cse %s | FileCheck %s\n# CHECK: stale\n<ir_version: 10, opset_import: ["" : 18]>\n'
    path.write_text(header + 'g (float[N] "{{x") => (y) { a = Neg("{{x") b = Neg("{{x") y = Add(a, b) }\n')
    update(path)
    return path


def test_lines_pass_replace_stale_ones_and_notice_a_change(updated):
    assert "stale" not in updated.read_text() and passes(updated, "-p", "cse") and not passes(updated)


def test_second_update_changes_nothing(updated):
    first = updated.read_text()
    update(updated)
    assert updated.read_text() == first


def test_it_goes_on_past_tests_that_fail():
    model = '<ir_version: 10, opset_import: ["" : 18]>\ng (float[N] x) => (y) { y = Neg(x) }\n'
    heads = {
        "xfail": "# XFAIL: *\n# RUN: onnx-opt -p cse %s | FileCheck %s\n",
        "broken": "# RUN: onnx-opt -p absent %s | FileCheck %s\n",
        "refused": "# RUN: not onnx-opt -p absent %s 2>&1 | FileCheck %s\n",
        "last": "# RUN: onnx-opt -p cse %s | FileCheck %s\n",
    }
    for name, head in heads.items():
        Path(name).write_text(head + "# CHECK: stale\n" + model)
    run = subprocess.run([sys.executable, SCRIPT, *heads], capture_output=True, text=True)
    assert run.returncode == 1 and "broken: error" in run.stderr
    assert [name for name in heads if "stale" in Path(name).read_text()] == ["xfail", "broken"]
    assert "unknown pass" in Path("refused").read_text()
