"""follow.py PAGE...: does what pages of the manual say, in the working folder.

Each `sh` block is run, all in one shell. A block that follows a line such as `test/a.yaml`: is saved under that name.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^(?:`([^`\n]+)`:\n\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def follow(pages: list[Path], environment: dict[str, str] | None = None) -> str:
    """Returns all that the commands print."""
    script = ""
    for name, language, text in BLOCK.findall("".join(page.read_text() for page in pages)):
        if name:
            script += f"mkdir -p $(dirname {name})\ncat > {name} <<'END_OF_FILE'\n{text}END_OF_FILE\n"
        elif language == "sh":
            script += text
    assert script, f"{pages} have no commands"
    command = ["/bin/sh", "-ex", "-c", script]
    run = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert run.returncode == 0, run.stdout[-4000:]
    return run.stdout


if __name__ == "__main__":
    print(follow([Path(name) for name in sys.argv[1:]]))
