"""What the cases in this folder cover. Those on the edges of a whole pipeline do not count."""

import re
import subprocess
from pathlib import Path

import pytest
from places import ROOT


@pytest.fixture(scope="module")
def cases():
    paths = [path for path in Path(__file__).parent.glob("*.test") if not path.stem.endswith("-edges")]
    return [case for path in paths for case in path.read_text().split("#--- ")[1:]]


def test_every_pattern_has_a_case_in_which_it_fires(cases):
    firing = {case.split(":")[0] for case in cases if not re.search("# (UNCHANGED|DECLINES|NO-RUN|FAILS)", case)}
    listing = subprocess.run(["onnx-opt", "--list-passes"], capture_output=True, text=True, check=True).stdout
    patterns = set(re.findall(r"^  (\S+)", listing.split("'shrink':")[1].split("\n\n")[0], re.MULTILINE))
    assert len(patterns) > 50 and not patterns - firing, patterns - firing


def test_every_reason_for_declining_has_a_case_that_gives_it(cases):
    remarks = re.findall(r"# DECLINES: (.*)", "".join(cases))
    reasons = [
        (source.name, reason)
        for source in (ROOT / "lib/Passes/Patterns").glob("*.cpp")
        for reason in re.findall(r'decline\(\s*"([^"]+)"', source.read_text())
    ]
    assert reasons
    for name, reason in reasons:
        assert any(remark in reason or reason in remark for remark in remarks), f"{name}: {reason}"
