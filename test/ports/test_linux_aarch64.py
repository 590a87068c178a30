"""For `./dev port linux-aarch64`: the same bytes as this machine writes, and the archive."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from cases import cases_in, directive, model_text
from places import BUILD, ROOT

pytestmark = pytest.mark.skipif(os.environ.get("ONNXOPT_PORT") != "linux-aarch64", reason="./dev port runs it")

EMULATED = Path(os.environ.get("ONNXOPT_EMULATED", ""))


def differing_results(folder):
    for programs, results in ((BUILD, "x86"), (EMULATED, "arm")):
        subprocess.run([programs / "bin/onnx-opt", folder, "--pipeline=shrink", "--quiet", "-o", results], check=False)
    names = {path.name for results in ("x86", "arm") for path in Path(results).iterdir()}
    assert len(names) > 0.9 * len(list(Path(folder).iterdir()))
    return [name for name in sorted(names) if Path("x86", name).read_bytes() != Path("arm", name).read_bytes()]


def test_shrink_writes_the_same_bytes_for_each_case_of_its_patterns():
    shutil.copytree(ROOT / "examples", "models", ignore=lambda _, names: [n for n in names if ".onnxtxt" not in n])
    for folder in ("Cleanup", "Constants", "Patterns"):
        for path in (ROOT / "test/Passes" / folder).glob("*.test"):
            for index, case in enumerate(cases_in(path)):
                if directive(case, "FAILS") is None:
                    Path(f"models/{path.stem}-{index}.onnxtxt").write_text(model_text(case))
    assert not differing_results("models")


@pytest.mark.parametrize(
    "nodes",
    [
        "c = Conv(x, w, a) y = BatchNormalization(c, a, b, a, b)",
        "c = Conv(x, w, a) m = Mul(c, p) y = Add(m, p)",
        "m = Mul(w, w) s = Add(m, w) d = Div(s, w) y = Conv(x, d)",
        "h = Cast<to = 10>(w) f = Cast<to = 1>(h) y = Conv(x, f)",
    ],
)
def test_a_fold_of_weights_rounds_alike(nodes):
    """A fused multiply-add would round some of them otherwise."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 18]> g (float[1,64,3,3] x) => (float[1,64,1,1] y) {{ {nodes} }}'
    )
    numbers = np.random.default_rng(0)
    for name, shape in {"w": (64, 64, 3, 3), "a": (64,), "b": (64,), "p": (64, 1, 1)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(numbers.random(shape, np.float32) + 1, name))
    Path("models").mkdir()
    onnx.save(model, "models/model.onnx")
    assert not differing_results("models")
    # Folding the second Cast would double the weight.
    left = ["Cast", "Conv"] if "Cast" in nodes else ["Conv"]
    assert [node.op_type for node in onnx.load("arm/model.onnx").graph.node] == left


def test_the_archive_holds_the_programs_for_arm():
    shutil.unpack_archive(os.environ["ARCHIVE"], "unpacked")
    (prefix,) = Path("unpacked").iterdir()
    programs = ["bin/onnx-opt", "bin/onnx-reduce", "lib/onnx-opt/onnx-opt-worker", "libexec/onnx-opt/FileCheck"]
    for name in [*programs, "lib/onnx-opt/libonnxruntime.so.1"]:
        assert (prefix / name).read_bytes()[18] == 0xB7, name
    example = prefix / "share/onnx-opt/examples/attention-block.onnxtxt"
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", prefix / "bin/onnx-opt", "--pipeline=shrink", example]
    assert "LayerNormalization" in subprocess.check_output(command, text=True)
