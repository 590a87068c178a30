# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A long check shows progress. However it is stopped, it leaves no process and no copy of the model."""

import contextlib
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

from models import saved

endless = saved(
    "endless",
    """g (float[N] x) => (float[N] y) <int64 count = {1000000000000}, bool yes = {1}>
    { y = Loop(count, yes, x) <body = b (int64 i, bool c, float[N] v) => (bool d, float[N] w)
        { d = Identity(c) w = Sin(v) }> }""",
)
scratch = Path("scratch").absolute()
scratch.mkdir()


def processes():
    """Those that have inherited our TMPDIR."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={scratch}\0".encode() in (process / "environ").read_bytes():
                found.append(process.name)
    return found


for stop, to_group in [(signal.SIGINT, True), (signal.SIGTERM, False), (signal.SIGKILL, False), (signal.SIGKILL, True)]:
    screen, terminal = pty.openpty()
    tool = subprocess.Popen(
        ["onnx-opt", endless, "--check", "--test-shape=x:4", "-o", "never.onnx"],
        env=os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"},
        stderr=terminal,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # lit ignores it.
    )
    os.close(terminal)
    shown = b""
    while b"check: running the original" not in shown:
        shown += os.read(screen, 1000)
    assert list(scratch.glob("*/*.onnx")) and len(processes()) > 1
    (os.killpg if to_group else os.kill)(tool.pid, stop)
    assert tool.wait(60) != 0
    deadline = time.monotonic() + 60
    while processes() or list(scratch.iterdir()):
        assert time.monotonic() < deadline, (stop, processes(), list(scratch.rglob("*")))
        time.sleep(0.05)
    os.close(screen)
assert not Path("never.onnx").exists()
