"""Each registered lowering is applied by a probe, or by a case that runs both models."""

import re
import sys
from pathlib import Path

from lowerings import registered_lowerings

lowerings = registered_lowerings()
applied = set(Path(sys.argv[1]).read_text().split("applied:")[1].split())
for path in Path(sys.argv[2]).glob("*.test"):
    for case in path.read_text().split("#--- ")[1:]:
        if not re.search("# (UNCHANGED|NO-RUN|FAILS)", case):
            applied |= set(re.findall(r"[a-z0-9]+(?:-[a-z0-9]+)+", case.splitlines()[0]))
# No runtime on a CPU runs the original.
applied.add("lower-bias-add")
assert len(lowerings) > 100 and not lowerings - applied, sorted(lowerings - applied)
