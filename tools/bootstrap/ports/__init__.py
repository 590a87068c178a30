"""`./dev port NAME`: builds for another system on this one, and tests what can be tested here."""

from collections.abc import Callable

from . import linux_aarch64, macos, windows

# Each takes a filter for the tests.
PORTS: dict[str, Callable[[str], None]] = {
    "linux-aarch64": linux_aarch64.port,
    "windows-x86_64": windows.port,
    "macos-arm64": macos.port,
}
