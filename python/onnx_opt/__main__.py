"""The commands that the wheel puts on the path."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from onnx_opt import PREFIX, _core


def hand_over(*command: str) -> NoReturn:
    # Windows would end this process at once, and lose the other's status.
    if sys.platform == "win32":
        import subprocess

        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main() -> None:
    script = Path(sys.argv[0])
    name = "onnx-opt" if __name__ == "__main__" else script.stem
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if name == "onnx-reduce":
        hand_over(str(PREFIX / "bin" / name), *sys.argv[1:])
    if name == "onnx-opt-update-checks":
        tool = f"--onnx-opt={script.absolute().with_name('onnx-opt')}"
        hand_over(sys.executable, str(PREFIX / "bin" / name), tool, *sys.argv[1:])
    os.environ["ONNX_OPT_HOST_PYTHON"] = sys.executable
    # In this process, so that plugins in Python can be loaded.
    sys.exit(_core.run_command([os.fsencode(word) for word in sys.argv[1:]]))


if __name__ == "__main__":
    main()
