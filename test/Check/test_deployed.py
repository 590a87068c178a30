"""What is checked is what will be deployed: the written file, in the user's runtime, with its optimizations."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from models import model_of, onnx_opt, reported, saved
from seeded import rng

VERSION = f"ONNX Runtime {onnxruntime.__version__}"


@pytest.fixture
def plain():
    return saved("a", "g (float[N] x) => (float[N] y) { y = Sin(x) }")


def test_overflow_in_float16_is_found():
    """The runtime computes float16 nodes in float32 on a CPU, where the square would not overflow."""
    overflow = """g (float[N] x) => (float[N] y) <float k = {1000}>
        { t = Mul(x, k) h = Cast<to = %d>(t) s = Mul(h, h) r = Sqrt(s) y = Cast<to = 1>(r) }"""
    said = onnx_opt(saved("a", overflow % 1), "--compare=" + saved("b", overflow % 10), "--min-snr=20", status=2)
    assert "below --min-snr" in said, said


def test_loss_in_a_fused_kernel_is_found():
    """The kernel that the runtime fuses for 4-bit weights also rounds the activations."""
    levels, scales = rng.integers(-7, 8, (64, 16)), np.full((2, 16), 0.125, np.float32)
    layer = "g (float[N,64] x) => (float[N,16] y) { %s y = MatMul(x, d) }"
    usual = saved("a", layer % "", 21, d=levels.astype(np.float32) / 8)
    int4 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
    unusual = saved(
        "b", layer % "d = DequantizeLinear<axis = 0, block_size = 32>(w, s)", 21, w=levels.astype(int4), s=scales
    )
    report, said = reported(usual, f"--compare={unusual}", "--min-snr=80", status=2)
    assert "with the runtime's optimizations on, 'y' has a signal-to-noise ratio" in said, said
    assert "dB with optimizations" in said and report["check"]["runtime"] == VERSION
    assert "with the runtime's optimizations on, 'y' differs" in onnx_opt(usual, f"--compare={unusual}", status=2)
    onnx_opt(unusual, f"--compare={unusual}")


def test_overloads_get_to_the_runtime():
    overloads = """g (float[N] x) => (float[N] y) { a = local.F:sine(x) y = local.F:%s(a) }
        <domain: "local", overload: "sine", opset_import: ["" : 18]> F (p) => (q) { q = Sin(p) }
        <domain: "local", overload: "cosine", opset_import: ["" : 18]> F (p) => (q) { q = Cos(p) }"""
    for overload in ("sine", "cosine"):
        model = model_of(overloads % overload)
        model.opset_import.add(domain="local", version=1)
        onnx.save(model, f"{overload}.onnx")
    onnx_opt("cosine.onnx", "--pipeline=shrink", "--check", "-o", "out.onnx")
    onnx_opt("cosine.onnx", "--compare=sine.onnx", status=2)


def test_packed_types_in_data_files_get_to_the_runtime():
    packed = "g (float[N,63] x) => (float[N,65] y) <float s = {0.1}> { d = DequantizeLinear(w, s) y = MatMul(x, d) }"
    nibbles = rng.integers(0, 256, (63 * 65 + 1) // 2, np.uint8)
    for name in ("packed", "other"):
        weight = onnx.helper.make_tensor("w", onnx.TensorProto.INT4, (63, 65), nibbles.tobytes(), raw=True)
        onnx.save(model_of(packed, [weight], 21), f"{name}.onnx", save_as_external_data=True, size_threshold=100)
        nibbles[-1] ^= 4
    onnx_opt("packed.onnx", "--pipeline=shrink", "--check", "--external-data=always", "-o", "out.onnx")
    onnx_opt("packed.onnx", "--compare=other.onnx", status=2)


def test_verdict_names_the_runtime(plain):
    assert f"in {VERSION}, with and without its optimizations" in onnx_opt(plain, f"--compare={plain}")


def test_runtime_may_be_the_users_own(plain):
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    Path("mon moteur").mkdir()
    own = Path(shutil.copy(library, "mon moteur/libonnxruntime.so"))
    report, _ = reported(plain, f"--compare={plain}", "--bench", f"--runtime-library={own}")
    for part in ("check", "bench"):
        assert report[part]["runtime"] == VERSION


@pytest.mark.parametrize(
    "path",
    ["mon moteur/libonnxruntime.so", "a.onnx", np._core._multiarray_umath.__file__],
    ids=["absent", "no library", "another library"],
)
def test_what_is_no_runtime_is_refused(plain, path):
    said = onnx_opt(plain, "--check", f"--runtime-library={path}", "-o", "never.onnx", status=1)
    assert "--runtime-library" in said and "it takes libonnxruntime.so" in said, said
    assert not Path("never.onnx").exists()
