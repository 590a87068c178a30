"""Every probe of tools/targets is lowered in each way that there is, and the result must agree with the original."""

import re
import subprocess
import sys
from pathlib import Path

import lowerings
from places import ROOT, without_sanitizers


def applied_by_probes():
    run = subprocess.run([sys.executable, "-B", lowerings.__file__], stdout=subprocess.PIPE, text=True)
    assert run.returncode == 0, run.stdout
    return set(run.stdout.split("applied:")[1].split())


def applied_by_cases():
    """By those that run both models."""
    applied = set()
    for path in [*Path(__file__).parent.glob("*.test"), ROOT / "test/Core/Target/profiles.test"]:
        for case in path.read_text().split("#--- ")[1:]:
            if not re.search("# (UNCHANGED|NO-RUN|FAILS)", case):
                applied |= set(re.findall(r"[a-z0-9]+(?:-[a-z0-9]+)+", case.splitlines()[0]))
    return applied


@without_sanitizers
def test_lowered_probes_agree_and_each_other_lowering_has_a_case():
    registered = lowerings.registered_lowerings()
    applied = applied_by_probes() | applied_by_cases()
    # No runtime on a CPU runs the original.
    applied.add("lower-bias-add")
    assert len(registered) > 100 and not registered - applied, sorted(registered - applied)
