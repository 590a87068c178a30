# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""--samples: each kind of folder gives the same values, to checks, timings and calibration alike."""

import json
from pathlib import Path

import numpy as np
import onnx
from models import onnx_opt, reported, saved
from PIL import Image

random = np.random.default_rng(0)


def folder(name):
    Path(name).mkdir(parents=True)
    return Path(name)


def largest_errors(inputs, samples, *flags):
    """Compares x with 0, so the largest error is the largest element that the check has read."""
    graph = f"g ({inputs}) => (float[] y) {{ f = Cast<to = 1>(x) y = %s }}"
    arguments = saved("a", graph % "Identity(f)"), "--compare=" + saved("b", graph % "Sub(f, f)")
    report, _ = reported(*arguments, f"--samples={samples}", "--atol=1e9", *flags)
    return report["check"]["runs"], report["check"]["outputs"][0]["largest_error"]


def reads_as(inputs, samples, wanted, *flags, slack=0):
    """Whether the only sample is `wanted`, element by element."""
    graph = f"g ({inputs}) => (float[] y) {{ y = Cast<to = 1>(%s) }}"
    constant = saved("b", graph % "k", k=wanted.astype(np.float32))
    arguments = saved("a", graph % "x"), f"--compare={constant}", f"--samples={samples}"
    onnx_opt(*arguments, "--rtol=0", f"--atol={slack + 1e-6}", *flags)


one, two = "float[N,3] x", "float[N,3] x, int64[N] n"
arrays = [np.full((rows, 3), rows, np.float32) for rows in (1, 4, 2)]
for name in ("npz", "données à part", "npy", "named", "onnx"):
    folder(name)
for index, x in enumerate(arrays):
    n = np.arange(len(x))
    np.savez(f"npz/{index}.npz", x=x, n=n, label=7)
    np.savez_compressed(f"données à part/échantillon {index}.npz", x=x.astype(np.float64), n=n.astype(np.int32))
    np.save(f"npy/{index}.npy", x)
    for stem, array in {"x": x, "n": n, "label": n}.items():
        Path(f"named/{index}").mkdir(exist_ok=True)
        np.save(f"named/{index}/{stem}.npy", array)
    data_set = folder(f"onnx/test_data_set_{index}")
    for stem, array in {"input_0": x, "input_1": n, "output_0": -x}.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(array), data_set / f"{stem}.pb")
Path("npz/._0.npz").write_bytes(b"left by a file manager")
Path("npz/README.txt").write_text("not a sample")
for samples in ("npz", "données à part", "named", "onnx"):
    assert largest_errors(two, samples) == (3, 4), samples
assert largest_errors(one, "npy") == (3, 4)
assert largest_errors(two, "onnx/test_data_set_2") == (1, 2)

# Whatever NumPy writes is read as NumPy would.
grid = np.arange(6, dtype=np.float32).reshape(2, 3)
for index, array in enumerate([np.asfortranarray(grid), grid.astype(">f4"), grid.astype(np.float16)]):
    np.save(folder(f"layout-{index}") / "x.npy", array)
    reads_as(one, f"layout-{index}", grid)
np.savez(folder("unnamed") / "x.npz", grid)
reads_as(one, "unnamed", grid)

# Pictures take the input's layout, type and size.
pixels = np.broadcast_to(np.array([200, 100, 50], np.uint8), (8, 8, 3)).copy()
pixels[:4] = 20
picture, planes = Image.fromarray(pixels), pixels.transpose(2, 0, 1)[None] / 255
for name, image in {"rgb": picture, "rgba": picture.convert("RGBA"), "palette": picture.quantize()}.items():
    image.save(folder(f"{name}/class") / "photo.PNG")
    reads_as("float[1,3,8,8] x", name, planes)
reads_as("uint8[N,H,W,3] x", "rgb", pixels[None])
plain = picture.crop((0, 4, 8, 8))
for name, image in {"jpeg": plain, "cmyk": plain.convert("CMYK")}.items():
    image.save(folder(name) / "photo.jpg", quality=100)
    reads_as("float[1,3,2,2] x", name, planes[:, :, 4:6, :2], slack=0.02)
reads_as("float[N,3,H,W] x", "jpeg", planes[:, :, 4:7, :5], "--test-shape=x:1,3,3,5", slack=0.02)
Image.fromarray(np.full((2, 2), 32896, np.uint16)).save(folder("deep") / "grey.png")
reads_as("float[1,1,2,2] x", "deep", np.full((1, 1, 2, 2), 128 / 255), slack=0.005)

# A bad sample is named.
layer = saved("layer", "g (float[N,3] x) => (float[N,2] y) { y = MatMul(x, w) }", w=grid.T.copy())
good = Path("npz/0.npz").read_bytes()
for index, (write, complaint) in enumerate(
    [
        (lambda path: np.savez(path, xx=grid), "no array for the input 'x'; did you mean 'xx'?"),
        (lambda path: np.savez(path, x=grid.T), "'x' is float[3,2], but the model takes float[N,3]"),
        (lambda path: np.savez(path, x=grid.astype(int)), "'x' is int64[2,3]"),
        (lambda path: np.savez(path, x=np.array([None, {}])), "x"),
        (lambda path: path.write_bytes(good[: len(good) // 2]), "archive"),
        (lambda path: path.write_bytes(b""), ""),
    ]
):
    samples = folder(f"bad-{index}")
    (samples / "a.npz").write_bytes(good)
    write(samples / "b.npz")
    for use in (["--check"], ["--pipeline=int8"]):
        said = onnx_opt(layer, f"--samples={samples}", *use, "-o", "never.onnx", status=1)
        assert f"{samples}/b.npz" in said and complaint in said, said
assert "no samples in 'empty'" in onnx_opt(layer, "--check", f"--samples={folder('empty')}", status=1)
assert "No such file or directory" in onnx_opt(layer, "--check", "--samples=absent", status=1)
assert "the model has 2 inputs" in onnx_opt(
    saved("a", f"g ({two}) => (float[] x) {{}}"), "--check", "--samples=npy", status=1
)
assert not Path("never.onnx").exists()

# Calibration and timings read the same folder, unless the pass has one of its own.
onnx_opt(layer, "--pipeline=int8", "--samples=npy", "-o", "by-flag.onnx")
onnx_opt(layer, "--pipeline=int8", "--set=quantize.samples=npz", "--samples=layout-0", "-o", "by-option.onnx")
assert Path("by-flag.onnx").read_bytes() == Path("by-option.onnx").read_bytes()
report, _ = reported(layer, "--bench", "--samples=layout-0")
assert "x float[2,3]" in json.dumps(report["bench"])
