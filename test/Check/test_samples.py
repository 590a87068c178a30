"""--samples: each kind of folder gives the same values, to checks, timings and calibration alike."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from models import onnx_opt, reported, saved
from PIL import Image

ONE, TWO = "float[N,3] x", "float[N,3] x, int64[N] n"
GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


def folder(name):
    Path(name).mkdir(parents=True)
    return Path(name)


def largest_errors(inputs, samples):
    """Compares x with 0, so the largest error is the largest element that the check has read."""
    graph = f"g ({inputs}) => (float[] y) {{ f = Cast<to = 1>(x) y = %s }}"
    arguments = saved("a", graph % "Identity(f)"), "--compare=" + saved("b", graph % "Sub(f, f)")
    report, _ = reported(*arguments, f"--samples={samples}", "--atol=1e9")
    return report["check"]["runs"], report["check"]["outputs"][0]["largest_error"]


def reads_as(inputs, samples, wanted, *flags, slack=0):
    """Whether the only sample is `wanted`, element by element."""
    graph = f"g ({inputs}) => (float[] y) {{ y = Cast<to = 1>(%s) }}"
    constant = saved("b", graph % "k", k=wanted.astype(np.float32))
    arguments = saved("a", graph % "x"), f"--compare={constant}", f"--samples={samples}"
    onnx_opt(*arguments, "--rtol=0", f"--atol={slack + 1e-6}", *flags)


def planes(pixels):
    return pixels.transpose(2, 0, 1)[None] / 255


@pytest.fixture
def folders():
    """The same three samples, in each kind of folder."""
    for name in ("npz", "données à part", "npy", "named", "onnx"):
        folder(name)
    for index, rows in enumerate((1, 4, 2)):
        x, n = np.full((rows, 3), rows, np.float32), np.arange(rows)
        np.savez(f"npz/{index}.npz", x=x, n=n, label=7)
        np.savez_compressed(f"données à part/échantillon {index}.npz", x=x.astype(np.float64), n=n.astype(np.int32))
        np.save(f"npy/{index}.npy", x)
        named = folder(f"named/{index}")
        for stem, array in {"x": x, "n": n, "label": n}.items():
            np.save(named / f"{stem}.npy", array)
        data_set = folder(f"onnx/test_data_set_{index}")
        for stem, array in {"input_0": x, "input_1": n, "output_0": -x}.items():
            onnx.save_tensor(onnx.numpy_helper.from_array(array), data_set / f"{stem}.pb")
    Path("npz/._0.npz").write_bytes(b"left by a file manager")
    Path("npz/README.txt").write_text("not a sample")


@pytest.fixture
def pixels():
    array = np.broadcast_to(np.array([200, 100, 50], np.uint8), (8, 8, 3)).copy()
    array[:4] = 20
    return array


@pytest.fixture
def layer():
    return saved("layer", "g (float[N,3] x) => (float[N,2] y) { y = MatMul(x, w) }", w=GRID.T.copy())


@pytest.mark.parametrize(
    ("inputs", "samples"), [(TWO, "npz"), (TWO, "données à part"), (TWO, "named"), (TWO, "onnx"), (ONE, "npy")]
)
def test_each_kind_of_folder_gives_the_same_values(folders, inputs, samples):
    assert largest_errors(inputs, samples) == (3, 4)


def test_folder_may_be_a_single_data_set(folders):
    assert largest_errors(TWO, "onnx/test_data_set_2") == (1, 2)


@pytest.mark.parametrize(("dtype", "order"), [(np.float32, "F"), (">f4", "C"), (np.float16, "C")])
def test_whatever_numpy_writes_is_read_as_numpy_would(dtype, order):
    np.save(folder("layout") / "x.npy", GRID.astype(dtype, order))
    reads_as(ONE, "layout", GRID)


def test_only_array_needs_no_name():
    np.savez(folder("unnamed") / "x.npz", GRID)
    reads_as(ONE, "unnamed", GRID)


@pytest.mark.parametrize(
    "convert",
    [lambda image: image, lambda image: image.convert("RGBA"), lambda image: image.quantize()],
    ids=["rgb", "rgba", "palette"],
)
def test_png_becomes_planes(pixels, convert):
    convert(Image.fromarray(pixels)).save(folder("pictures/class") / "photo.PNG")
    reads_as("float[1,3,8,8] x", "pictures", planes(pixels))


def test_picture_takes_the_layout_and_type_of_the_input(pixels):
    Image.fromarray(pixels).save(folder("rgb/class") / "photo.PNG")
    reads_as("uint8[N,H,W,3] x", "rgb", pixels[None])


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_takes_the_size_of_the_input(pixels, mode):
    Image.fromarray(pixels).crop((0, 4, 8, 8)).convert(mode).save(folder("jpeg") / "photo.jpg", quality=100)
    reads_as("float[1,3,2,2] x", "jpeg", planes(pixels)[:, :, 4:6, :2], slack=0.02)


def test_picture_takes_the_size_that_is_given(pixels):
    Image.fromarray(pixels).crop((0, 4, 8, 8)).save(folder("jpeg") / "photo.jpg", quality=100)
    reads_as("float[N,3,H,W] x", "jpeg", planes(pixels)[:, :, 4:7, :5], "--test-shape=x:1,3,3,5", slack=0.02)


def test_picture_may_have_16_bits():
    Image.fromarray(np.full((2, 2), 32896, np.uint16)).save(folder("deep") / "grey.png")
    reads_as("float[1,1,2,2] x", "deep", np.full((1, 1, 2, 2), 128 / 255), slack=0.005)


@pytest.mark.parametrize("use", ["--check", "--pipeline=int8"])
@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (lambda path, good: np.savez(path, xx=GRID), "no array for the input 'x'; did you mean 'xx'?"),
        (lambda path, good: np.savez(path, x=GRID.T), "'x' is float[3,2], but the model takes float[N,3]"),
        (lambda path, good: np.savez(path, x=GRID.astype(int)), "'x' is int64[2,3]"),
        (lambda path, good: np.savez(path, x=np.array([None, {}])), "x"),
        (lambda path, good: path.write_bytes(good[: len(good) // 2]), "archive"),
        (lambda path, good: path.write_bytes(b""), ""),
    ],
    ids=["name", "shape", "type", "objects", "truncated", "empty"],
)
def test_bad_sample_is_named(folders, layer, write, complaint, use):
    samples, good = folder("bad"), Path("npz/0.npz").read_bytes()
    (samples / "a.npz").write_bytes(good)
    write(samples / "b.npz", good)
    said = onnx_opt(layer, f"--samples={samples}", use, "-o", "never.onnx", status=1)
    assert f"{samples}/b.npz" in said and complaint in said, said
    assert not Path("never.onnx").exists()


def test_empty_or_absent_folder_is_refused(layer):
    assert "no samples in 'empty'" in onnx_opt(layer, "--check", f"--samples={folder('empty')}", status=1)
    assert "No such file or directory" in onnx_opt(layer, "--check", "--samples=absent", status=1)


def test_lone_arrays_do_not_serve_two_inputs(folders):
    model = saved("a", f"g ({TWO}) => (float[] x) {{}}")
    assert "the model has 2 inputs" in onnx_opt(model, "--check", "--samples=npy", status=1)


def test_calibration_reads_the_folder_unless_the_pass_has_its_own(folders, layer):
    np.save(folder("layout") / "x.npy", np.asfortranarray(GRID))
    onnx_opt(layer, "--pipeline=int8", "--samples=npy", "-o", "by-flag.onnx")
    onnx_opt(layer, "--pipeline=int8", "--set=quantize.samples=npz", "--samples=layout", "-o", "by-option.onnx")
    assert Path("by-flag.onnx").read_bytes() == Path("by-option.onnx").read_bytes()


def test_timings_read_the_folder(layer):
    np.save(folder("layout") / "x.npy", np.asfortranarray(GRID))
    report, _ = reported(layer, "--bench", "--samples=layout")
    assert "x float[2,3]" in json.dumps(report["bench"])
