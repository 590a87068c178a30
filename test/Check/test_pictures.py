"""A picture reaches the model as its file and the model mean it."""

from pathlib import Path

import numpy as np
import pytest
from models import onnx_opt, saved
from PIL import Image, ImageOps
from seeded import rng


def assert_becomes(picture, wanted, *before):
    """The model gives its input, after the passes in `before`, and another gives `wanted` whatever it gets."""
    kind = {"float32": "float"}.get(wanted.dtype.name, wanted.dtype.name)
    graph = "g ({0} x) => ({0} y) {{ y = Identity(%s) }}".format(f"{kind}{list(wanted.shape)}")
    onnx_opt(saved("echo", graph % "x"), *before, "-o", "echo.onnx")
    onnx_opt(
        "echo.onnx", f"--compare={saved('wanted', graph % 'w', w=wanted)}", f"--test-input={picture}", "--atol=1e-5"
    )


@pytest.mark.parametrize("extension", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_picture_is_turned_upright(orientation, extension):
    tags, path = Image.Exif(), f"photo.{extension}"
    tags[0x0112] = orientation
    Image.fromarray(rng.integers(0, 256, (8, 16), np.uint8)).save(path, exif=tags)
    assert_becomes(path, np.array(ImageOps.exif_transpose(Image.open(path)))[None, None])


def test_deep_picture_keeps_its_levels():
    depth = rng.integers(0, 4096, (1, 1, 8, 8)).astype(np.uint16)
    Image.fromarray(depth[0, 0]).save("depth.png")
    assert_becomes("depth.png", depth)
    assert_becomes("depth.png", np.float32(depth / 65535))
    assert_becomes("depth.png", np.round(depth / 257).astype(np.uint8))


def test_picture_follows_the_preprocessing_in_the_model():
    levels = rng.integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(levels).save("photo.png")
    shares = np.float32(levels.transpose(2, 0, 1)[None] / 255)
    assert_becomes("photo.png", shares, "-p", "preprocess: {divide: 255, channels: BGR-to-RGB}")


def test_picture_of_a_kind_that_cannot_be_read_is_not_passed_over():
    Path("photos").mkdir()
    Image.new("RGB", (4, 4)).save("photos/a.jfif", "JPEG")
    model = saved("in", "g (float[1,3,4,4] x) => (float[1,3,4,4] y) { y = Neg(x) }")
    assert "in 1 run" in onnx_opt(model, "--check", "--samples=photos")
    Path("photos/b.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    assert "b.HEIC" in onnx_opt(model, "--check", "--samples=photos", status=1)
