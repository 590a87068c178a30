"""Generated models compute the same after shrink, keep its size promise, and are not changed by a second run."""

import subprocess
import sys

import fuzz


def test_generated_models_pass_each_trial(tmp_path):
    # In a process of its own, since its limit on memory would count all that other tests have loaded.
    subprocess.run([sys.executable, "-B", fuzz.__file__, tmp_path, "0", "300"], check=True)
