"""Generated models compute the same after shrink, keep its size promise, and are not changed by a second run."""

import subprocess
import sys

import fuzz
from places import is_sanitized


def test_generated_models_pass_each_trial(tmp_path):
    count = 100 if is_sanitized() else 300
    # In a process of its own, since its limit on memory would count all that other tests have loaded.
    subprocess.run([sys.executable, "-B", fuzz.__file__, tmp_path, "0", str(count)], check=True)
