"""The lines that onnx-opt-update-checks writes."""

import subprocess
import sys
from pathlib import Path

import pytest
from places import ROOT


def update(path):
    subprocess.run([sys.executable, ROOT / "tools/update-checks/onnx-opt-update-checks", path], check=True)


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
