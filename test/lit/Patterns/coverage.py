# RUN: %python %s %root
"""Every pattern has a case in which it fires, and every reason for declining has one that gives it."""

import re
import subprocess
import sys
from pathlib import Path

cases = [case for path in Path(__file__).parent.glob("*.test") for case in path.read_text().split("#--- ")[1:]]
firing = {case.split(":")[0] for case in cases if not re.search("# (UNCHANGED|DECLINES|NO-RUN|FAILS)", case)}
listing = subprocess.run(["onnx-opt", "--list-passes"], capture_output=True, text=True, check=True).stdout
patterns = set(re.findall(r"^  (\S+)", listing.split("'shrink':")[1].split("\n\n")[0], re.MULTILINE))
assert len(patterns) > 50 and not patterns - firing, patterns - firing

remarks = re.findall(r"# DECLINES: (.*)", "".join(cases))
for source in Path(sys.argv[1], "lib/Passes/Patterns").glob("*.cpp"):
    for reason in re.findall(r'decline\(\s*"([^"]+)"', source.read_text()):
        assert any(remark in reason or reason in remark for remark in remarks), f"{source.name}: {reason}"
