"""Archives as NumPy and other programs write them, and damaged ones."""

import io
import random
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

MODEL = """<ir_version: 10, opset_import: ["" : 18]> g (float[40] w, float[40] x) => (float[40] y) { y = Max(w, x) }"""
X = np.arange(40, dtype=np.float32) % 5


def archive(method=zipfile.ZIP_STORED, comment=b""):
    array, whole = io.BytesIO(), io.BytesIO()
    np.save(array, X)
    with zipfile.ZipFile(whole, "w", method) as file:
        file.comment = comment
        file.writestr("w.npy", array.getvalue())
        file.writestr("x.npy", array.getvalue())
    return whole.getvalue()


def bind(content):
    Path("model.onnxtxt").write_text(MODEL)
    Path("in.npz").write_bytes(content)
    command = ["onnx-opt", "model.onnxtxt", "-p", "bind-inputs: {file: in.npz}"]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def assert_read(content):
    run = bind(content)
    assert run.returncode == 0 and "{0,1,2,3,4,0," in run.stdout.replace(" ", "").replace(".0", ""), run.stderr


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_stored_or_deflated_with_a_comment(method):
    assert_read(archive(method, b"made by hand"))


def test_a_member_that_is_no_array_is_named():
    whole = io.BytesIO(archive())
    with zipfile.ZipFile(whole, "a") as file:
        file.writestr("notes.txt", "from the camera")
    run = bind(whole.getvalue())
    assert run.returncode == 1 and "'notes.txt': " in run.stderr


def test_with_fields_of_64_bits(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 4)
    content = archive(zipfile.ZIP_DEFLATED)
    assert b"PK\6\7" in content
    assert_read(content)


def test_what_cannot_be_read_is_named():
    assert "not a zip archive" in bind(archive()[:-30]).stderr
    assert "compressed otherwise" in bind(archive(zipfile.ZIP_BZIP2)).stderr
    assert "checksum" in bind(archive().replace(X[1].tobytes(), X[2].tobytes())).stderr


def test_a_damaged_archive_is_refused_or_read_whole():
    whole, numbers = archive(zipfile.ZIP_DEFLATED), random.Random(1)
    sound = bind(whole).stdout
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[numbers.randrange(len(whole))] = numbers.choice([0, 255, numbers.randrange(256)])
        run = bind(damaged)
        assert run.returncode == 1 or (run.returncode, run.stdout) == (0, sound), run.stderr
