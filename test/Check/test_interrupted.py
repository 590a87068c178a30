"""A long check shows progress. However it is stopped, it leaves no process and no copy of the model."""

import contextlib
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest
from models import saved

ENDLESS = """g (float[N] x) => (float[N] y) <int64 count = {1000000000000}, bool yes = {1}>
    { y = Loop(count, yes, x) <body = b (int64 i, bool c, float[N] v) => (bool d, float[N] w)
        { d = Identity(c) w = Sin(v) }> }"""


def processes(scratch):
    """Those that have inherited our TMPDIR."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={scratch}\0".encode() in (process / "environ").read_bytes():
                found.append(process.name)
    return found


@pytest.mark.parametrize(
    ("stop", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.kill), (signal.SIGKILL, os.killpg)],
    ids=["SIGINT to the group", "SIGTERM", "SIGKILL", "SIGKILL to the group"],
)
def test_stopped_check_leaves_nothing(stop, send):
    scratch = Path("scratch").absolute()
    scratch.mkdir()
    screen, terminal = pty.openpty()
    tool = subprocess.Popen(
        ["onnx-opt", saved("endless", ENDLESS), "--check", "--test-shape=x:4", "-o", "never.onnx"],
        env=os.environ | {"TMPDIR": str(scratch), "TERM": "xterm"},
        stderr=terminal,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A job in the background ignores it.
    )
    os.close(terminal)
    try:
        shown = b""
        while b"check: running the original" not in shown:
            shown += os.read(screen, 1000)
        assert list(scratch.glob("*/*.onnx")) and len(processes(scratch)) > 1
        send(tool.pid, stop)
        assert tool.wait(60) != 0
        deadline = time.monotonic() + 60
        while processes(scratch) or list(scratch.iterdir()):
            assert time.monotonic() < deadline, (processes(scratch), list(scratch.rglob("*")))
            time.sleep(0.05)
    finally:
        tool.kill()
        os.close(screen)
    assert not Path("never.onnx").exists()
