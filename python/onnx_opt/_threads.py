"""Brings daemon threads out of the library before the interpreter ends, which would kill them in the midst of C++."""

from __future__ import annotations

import atexit
import ctypes
import os
import threading
import time

PATIENCE_SECONDS = 5

CALLS: set[tuple[int, object]] = set()
"""Those under way, each with its thread. The binding removes them."""
exiting_thread: int | None = None


def poll() -> None:
    if exiting_thread not in (None, threading.get_ident()):
        raise SystemExit


def enter() -> tuple[int, object]:
    poll()
    CALLS.add(call := (threading.get_ident(), object()))
    return call


@atexit.register
def stop_calls() -> None:
    global exiting_thread
    exiting_thread = threading.get_ident()
    # A pass in Python does not poll.
    for thread, _ in list(CALLS):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while CALLS and time.monotonic() < deadline:
        time.sleep(0.01)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=CALLS.clear)
