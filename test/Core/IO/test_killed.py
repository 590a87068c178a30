"""Whenever the tool is killed, the output and its data are the earlier model or the new one."""

import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
from models import model_of, onnx_opt
from onnx import numpy_helper

SIZES = {"old": 1_000_000, "new": 4_000_000}


def test_output_is_the_earlier_model_or_the_new_one():
    for name, size in SIZES.items():
        weight = numpy_helper.from_array(np.full(size, size, np.float32), "w")
        onnx.save(model_of("g (float x) => (y) { y = Add(x, w) }", [weight]), f"{name}.onnx")

    delays = random.Random(1)
    for attempt in range(12):
        for litter in Path().glob("*.tmp*"):
            litter.unlink()
        onnx_opt("old.onnx", "-o", "out.onnx", "--external-data=always")
        tool = subprocess.Popen(["onnx-opt", "new.onnx", "-o", "out.onnx", "--external-data=always", "--quiet"])
        while tool.poll() is None and not any(Path().glob("*.tmp")):
            pass
        time.sleep(delays.random() * 0.002 * attempt)
        tool.send_signal(signal.SIGKILL if attempt % 2 else signal.SIGTERM)
        tool.wait()
        values = numpy_helper.to_array(onnx.load("out.onnx").graph.initializer[0])
        assert values.size in SIZES.values() and (values == values.size).all()
