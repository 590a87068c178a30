"""For `./dev port windows-x86_64`: the unpacked archive under Wine, with paths as Windows has them."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from places import ROOT

pytestmark = pytest.mark.skipif(os.environ.get("ONNXOPT_PORT") != "windows-x86_64", reason="./dev port runs it")

WINE = Path(os.environ.get("ONNXOPT_EMULATED", ""), "bin/wine")
DRIVE = Path(os.environ.get("WINEPREFIX", ""), "drive_c")
PREFIX = r"C:\Program Files\önnx ôpt"
PLACE = r"C:\Mes modèles\模型 100%"


def on_linux(path):
    return DRIVE / path.removeprefix("C:\\").replace("\\", "/")


@pytest.fixture(scope="module", autouse=True)
def unpacked_archive(tmp_path_factory):
    shutil.unpack_archive(os.environ["ARCHIVE"], folder := tmp_path_factory.mktemp("archive"))
    shutil.rmtree(on_linux(PREFIX), ignore_errors=True)
    shutil.move(next(folder.iterdir()), on_linux(PREFIX))


@pytest.fixture
def place():
    shutil.rmtree(folder := on_linux(PLACE), ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copy(ROOT / "examples/attention-block.onnxtxt", folder / "é.onnxtxt")
    return folder


def start(*arguments, program="onnx-opt", **how):
    command = [WINE, rf"{PREFIX}\bin\{program}.exe", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **how)


def run(*arguments, status=0, **how):
    said, _ = (process := start(*arguments, **how)).communicate(timeout=120)
    assert process.returncode == status, said
    return said


def with_weights(path, seed=0, side=512):
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["" : 18]>
        g (float[1,{side}] x) => (float[1,{side}] y) {{ t = Transpose(w) y = MatMul(x, t) }}"""
    )
    weight = np.random.default_rng(seed).random((side, side), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")
    return weight


def weight_in(path):
    return onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[0])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_check_bench_and_report_with_a_drive_spaces_and_accents(place):
    flags = ["--pipeline=shrink", "--check", "--bench", rf"--report={PLACE}\ü.html"]
    said = run(rf"{PLACE}\é.onnxtxt", *flags, "-o", rf"{PLACE}\ü.onnx")
    assert "same results" in said and "bench:" in said
    assert names_in(place) == ["é.onnxtxt", "ü.html", "ü.onnx"]
    subprocess.run(["onnx-opt", place / "é.onnxtxt", "--pipeline=shrink", "-o", "linux.onnx"], check=True)
    assert (place / "ü.onnx").read_bytes() == Path("linux.onnx").read_bytes()


def test_a_plugin_that_a_pipeline_names(place):
    shutil.copy(on_linux(PREFIX) / "lib/onnx-opt/libQuickGelu.dll", place / "plügin.dll")
    (place / "steps.yaml").write_bytes("plugins: [plügin.dll]\r\npasses: [example.fuse-quick-gelu]\r\n".encode())
    (place / "gelu.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["" : 18]> g (float[N] x) => (float[N] y) { s = Sigmoid(x) y = Mul(x, s) }'
    )
    assert "QuickGelu" in run(rf"{PLACE}\gelu.onnxtxt", rf"--pipeline={PLACE}\steps.yaml", "--check")


def test_the_pipeline_that_comes_with_the_plugins(place):
    run(rf"{PLACE}\é.onnxtxt", rf"--pipeline={PREFIX}\lib\onnx-opt\onnxruntime.yaml", "--check")


def test_a_file_of_arguments_keeps_its_backslashes(place):
    (place / "words.txt").write_text(rf'"{PLACE}\é.onnxtxt" -o "{PLACE}\out.onnx"')
    run(rf"@{PLACE}\words.txt")
    assert (place / "out.onnx").exists()


def test_a_folder_with_external_data(place):
    (place / "export/sub").mkdir(parents=True)
    weight = with_weights(place / "export/sub/à.onnx")
    (place / "export/config.json").write_text("{}")
    run(rf"{PLACE}\export", "--pipeline=shrink", "--check", "-o", rf"{PLACE}\small")
    assert names_in(place / "small") == ["config.json", "sub"]
    assert names_in(place / "small/sub") == ["à.onnx", "à.onnx.data"]
    assert (weight_in(place / "small/sub/à.onnx") == weight.T).all()


def test_a_model_and_its_data_are_replaced_while_they_are_mapped(place):
    weight = with_weights(place / "m.onnx")
    run(rf"{PLACE}\m.onnx", "--pipeline=shrink", "--external-data=always", "-o", rf"{PLACE}\m.onnx")
    assert names_in(place) == ["m.onnx", "m.onnx.data", "é.onnxtxt"]
    assert (weight_in(place / "m.onnx") == weight.T).all()


@pytest.mark.parametrize(
    "spelling", [rf"{PLACE}\M.ONNX.DATA", PLACE.replace("\\", "/") + "/m.onnx.data", "m.onnx.data"]
)
def test_no_spelling_of_the_weights_is_overwritten(place, spelling):
    weight = with_weights(place / "m.onnx")
    run(rf"{PLACE}\m.onnx", "-o", spelling, status=1, cwd=place)
    assert (weight_in(place / "m.onnx") == weight).all()


def test_a_failed_run_leaves_the_output(place):
    (place / "out.onnx").write_text("precious")
    run(rf"{PLACE}\é.onnxtxt", "-p", "check-ops: {deny: [Add]}", "-o", rf"{PLACE}\out.onnx", status=1)
    assert names_in(place) == ["out.onnx", "é.onnxtxt"] and (place / "out.onnx").read_text() == "precious"


def test_an_output_that_is_a_link_is_replaced(place):
    (place / "real.onnx").write_text("old")
    (place / "link.onnx").symlink_to("real.onnx")
    run(rf"{PLACE}\é.onnxtxt", "-o", rf"{PLACE}\link.onnx")
    assert onnx.load(place / "link.onnx").graph.node and (place / "real.onnx").read_text() == "old"


def test_two_runs_that_write_one_model_take_turns(place):
    weights = [with_weights(place / f"{seed}.onnx", seed, side=2048) for seed in range(2)]
    runs = [start(rf"{PLACE}\{seed}.onnx", "--external-data=always", "-o", rf"{PLACE}\out.onnx") for seed in range(2)]
    assert [(each.communicate(), each.returncode)[1] for each in runs] == [0, 0]
    assert any((weight_in(place / "out.onnx") == weight).all() for weight in weights)


def test_a_killed_run_leaves_no_worker_and_no_temporary_file(place):
    (place / "endless.onnxtxt").write_text("""<ir_version: 10, opset_import: ["" : 18]>
        g (float[2] x) => (float[2] y) <int64 n = {100000000000}, bool go = {1}> { same = Identity(x)
        y = Loop(n, go, same) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c) w = Sin(v) }> }""")

    def soon(condition):
        return any(condition() or time.sleep(0.1) for _ in range(300))

    def has_worker():
        return subprocess.run(["pgrep", "-f", r"önnx ôpt.*onnxruntime\.dll"], capture_output=True).returncode == 0

    def temporary_folders():
        return set(DRIVE.glob("users/*/**/Temp/onnx-opt*"))

    before = temporary_folders()
    process = start(rf"{PLACE}\endless.onnxtxt", "--pipeline=shrink", "--check")
    assert soon(lambda: has_worker() and temporary_folders() > before)
    process.kill()
    assert soon(lambda: not has_worker() and temporary_folders() == before)


def test_reduce_calls_a_command_of_cmd(place):
    test = rf'"{PREFIX}\bin\onnx-opt.exe" "$1" -p "extract-subgraph: {{outputs: [weights]}}"'
    said = run(rf"{PLACE}\é.onnxtxt", f"--test={test}", program="onnx-reduce")
    assert "nodes became 1 " in said and "Softmax" in said


def in_wine(*command):
    done = subprocess.run([WINE, *command], input="", capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_reduce_quotes_a_percent_sign_behind_a_backslash():
    Path("%tmp%").mkdir()
    shutil.copy(ROOT / "examples/attention-block.onnxtxt", "m.onnxtxt")
    # Wine itself reads this variable, so only a script may set it.
    Path("reduce.cmd").write_text('set TMPDIR=%%tmp%%\r\nonnx-reduce m.onnxtxt "--test=onnx-opt --info"\r\n')
    assert "nodes became" in in_wine("cmd", "/c", "reduce.cmd")


def test_the_wheel_with_its_commands_and_a_pass_in_python(place):
    in_wine("python", "-m", "venv", "--system-site-packages", rf"{PLACE}\venv")
    python, command, reduce = (rf"{PLACE}\venv\Scripts\{name}.exe" for name in ("python", "onnx-opt", "onnx-reduce"))
    in_wine(python, "-m", "pip", "install", "--no-index", f"Z:{os.environ['WINDOWS_WHEEL']}")
    (place / "script.py").write_text(
        "import onnx_opt, sys\n"
        "result = onnx_opt.optimize(sys.argv[1], output=sys.argv[2], check=True)\n"
        "assert result.report['after']['nodes'] < result.report['before']['nodes']\n"
        "try: onnx_opt.optimize(sys.argv[1], 'absent')\n"
        "except onnx_opt.OnnxOptError: print('refused')\n"
    )
    assert "refused" in in_wine(python, rf"{PLACE}\script.py", rf"{PLACE}\é.onnxtxt", rf"{PLACE}\ü.onnx")
    # The checker was built with Visual C++, and throws an exception of that kind.
    (place / "plügin.py").write_text(
        "import onnx, onnx_opt\n"
        "@onnx_opt.model_pass\n"
        "def greet(model):\n"
        "    try: onnx.checker.check_model(onnx.ModelProto())\n"
        "    except onnx.checker.ValidationError: print('hello')\n"
    )
    said = in_wine(command, rf"{PLACE}\ü.onnx", rf"--load-pass-plugin={PLACE}\plügin.py", "-p", "greet", "--check")
    assert "hello" in said and "same results" in said
    assert "--test" in in_wine(reduce, "--help")
