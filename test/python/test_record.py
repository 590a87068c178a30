"""Recording saves what a program feeds to ONNX Runtime, as a folder run reads it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from compressed import build
from models import onnx_opt
from onnx_opt.record import recording
from seeded import normal


def session(path):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    onnx.save(build("g (float[N,64] file) => (float[N,64] y) { y = MatMul(file, w) }", w=normal(64, 64)), path)
    return onnxruntime.InferenceSession(path)


def feed(number, rows=1):
    return {"file": np.full((rows, 64), number, np.float32)}


def numbers_in(folder):
    return [int(np.load(path)["file"][0, 0]) for path in sorted(Path(folder).iterdir())]


def test_script_gives_samples_for_a_folder_run():
    session("export/encoder.onnx"), session("export/decoder.onnx")
    Path("program.py").write_text(
        "import sys, numpy as np, onnxruntime\n"
        "model = onnxruntime.InferenceSession(sys.argv[1])\n"
        "for _ in range(20): model.run(None, {'file': np.random.rand(9, 64).astype('f')})\n"
    )
    subprocess.run(
        [sys.executable, "-m", "onnx_opt.record", "samples", "program.py", "export/encoder.onnx"], check=True
    )
    assert [each.name for each in Path("samples").iterdir()] == ["encoder"]
    onnx_opt("export", "--pipeline=w4", "--samples=samples", "-o", "small")
    assert len(list(Path("small").glob("*.onnx"))) == 2


def test_runs_are_thinned_evenly_to_a_count_and_a_size():
    model = session("model.onnx")
    with recording("few", count=20), recording("small", megabytes=1):
        for number in range(400):
            model.run(None, input_feed=feed(number, rows=400))
    few = numbers_in("few/model")
    assert len(few) == 20 and few[0] < 100 and few[-1] > 300
    assert 0.8 < sum(path.stat().st_size for path in Path("small/model").iterdir()) / 2**20 <= 1


def test_models_of_one_name_are_told_apart():
    first, second = session("text/model.onnx"), session("vision/model.onnx")
    with recording("samples"):
        first.run(None, feed(1))
        second.run_with_ort_values(None, {"file": onnxruntime.OrtValue.ortvalue_from_numpy(feed(2)["file"])})
    first.run(None, feed(3))
    assert (numbers_in("samples/text/model"), numbers_in("samples/vision/model")) == ([1], [2])


def test_inputs_of_an_io_binding_are_recorded():
    model = session("model.onnx")
    with recording("samples"):
        binding = model.io_binding()
        binding.bind_output("y")
        binding.bind_cpu_input("file", feed(1)["file"])
        model.run_with_iobinding(binding)
        array = feed(2)["file"]
        binding.bind_input("file", "cpu", 0, np.float32, array.shape, array.ctypes.data)
        model.run_with_iobinding(binding)
    assert numbers_in("samples/model") == [1, 2]


def test_failure_keeps_the_runs_before_it():
    model = session("model.onnx")
    with pytest.raises(ValueError, match="missing"), recording("samples"):
        model.run(None, feed(1))
        model.run(None, {})
    assert numbers_in("samples/model") == [1]
    with pytest.raises(FileExistsError), recording("samples"):
        pass
