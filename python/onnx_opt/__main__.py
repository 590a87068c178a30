"""The commands that the wheel puts on the path."""

import os
import signal
import sys
from pathlib import Path

from onnx_opt import PREFIX


def main() -> None:
    name = "onnx-opt" if __name__ == "__main__" else Path(sys.argv[0]).name
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PREFIX / "bin" / name, [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()
