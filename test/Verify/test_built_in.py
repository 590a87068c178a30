"""Our own rewrites, under --verify-rules."""

import re
import subprocess
import sys

import verify
from places import ROOT, without_sanitizers

# ONNX Runtime cannot run the originals of the first two on a CPU, and the others change the interface on request.
NOT_COMPARABLE = {"lower-bias-add", "time-first", "assume-float", "assume-int32"}


def test_each_pattern_and_lowering_has_a_case_that_fires():
    patterns = verify.registered_patterns()
    assert len(patterns) > 300 and patterns - {job.rewrite for job in verify.all_jobs()} == NOT_COMPARABLE


def test_each_adapter_has_one():
    adapted = set(re.findall(r'\{"(\w+)", adapt\w+\}', (ROOT / "lib/Passes/Conversion/Adapters.cpp").read_text()))
    cases = {job.title.partition(": ")[2] for job in verify.all_jobs() if job.rewrite == "convert-opset"}
    assert len(adapted) > 30 and not adapted - cases, adapted - cases


@without_sanitizers
def test_a_few_instances_of_each_show_no_fault():
    run = subprocess.run([sys.executable, "-B", verify.__file__, "--instances=12"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
