import itertools
import os
import platform
import re
import shutil
import sys
from pathlib import Path

import lief
import onnx_opt
import pytest
from support import BLOCK, ROOT, run, run_python


def test_the_package_is_the_installed_one():
    assert not Path(onnx_opt.__file__).is_relative_to(ROOT / "python")
    assert onnx_opt.__version__ in run("onnx-opt", "--version")


def test_the_wheel_is_what_its_tag_says():
    wheel = os.environ["WHEEL"]
    tag = {"x86_64": "manylinux_2_28_x86_64", "aarch64": "manylinux_2_35_aarch64"}[platform.machine()]
    assert wheel.endswith(f"-abi3-{tag}.whl")
    said = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "{tag}"' in said


def test_no_binary_looks_for_libraries_outside_the_package():
    files = [path for path in onnx_opt.PREFIX.parent.rglob("*") if path.is_file() and lief.is_elf(str(path))]
    assert len(files) > 5
    for path in files:
        binary = lief.ELF.parse(path)
        folders = [folder for entry in binary.dynamic_entries for folder in getattr(entry, "paths", [])]
        assert all(folder.startswith("$ORIGIN") for folder in folders), path


def test_the_commands():
    assert "same results" in run("onnx-opt", "--pipeline=shrink", "--check", BLOCK, "-o", "out.onnx")
    assert "unknown pass" in run("onnx-opt", "-p", "cs", BLOCK, status=1)
    assert "onnx-reduce" in run("onnx-reduce", "--help")
    assert "usage" in run("onnx-opt-update-checks", "--help")


def test_the_command_starts_python_only_for_a_plugin_in_python(monkeypatch):
    Path("link").symlink_to(shutil.which("onnx-opt"))
    Path("plugin.py").write_text("import onnx_opt\n@onnx_opt.model_pass\ndef greet(model):\n    print('hello')\n")
    Path("steps").write_text("plugins: [plugin.py]\npasses: [greet]\n")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for command in ["onnx-opt", "./link"]:
        assert "import time" not in run(command, "--pipeline=shrink", BLOCK, "-o", "out.onnx")
        said = run(command, "--pipeline=steps", BLOCK, "-o", "out.onnx")
        assert "import time" in said
        assert said.count("hello") == 1


@pytest.mark.parametrize("order", list(itertools.permutations(["onnx_opt", "onnx", "onnxruntime"])), ids="-".join)
def test_any_order_of_import(order):
    run_python(f"""
        import {", ".join(order)}, numpy
        model = onnx_opt.optimize({str(BLOCK)!r}).model
        onnx.checker.check_model(model, full_check=True)
        session = onnxruntime.InferenceSession(model.SerializeToString())
        assert session.run(None, {{"x": numpy.ones((1, 2, 4), "f")}})[0].shape == (1, 2, 4)
    """)


def test_the_stubs_have_the_names_of_the_module():
    stubs = (onnx_opt.PREFIX.parent / "_core.pyi").read_text()
    assert (onnx_opt.PREFIX.parent / "py.typed").exists()
    for name, body in re.findall(r"^class (\w+).*?:\n(.*?)(?=^\w)", stubs, re.MULTILINE | re.DOTALL):
        stated = set(re.findall(r"def ([a-z]\w+)", body))
        assert stated == {each for each in dir(getattr(onnx_opt._core, name)) if each[0] != "_"}, name


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("manual", ["docs", "test/releases/1.1/manual"])
def test_the_manual(manual):
    shutil.copytree(ROOT / "examples", "examples")
    absent = "import sys; sys.modules.update(dict.fromkeys(['onnxruntime', 'PIL', 'yaml', 'lit']))\n"
    assert "has been erased" in run_python(absent + blocks(ROOT / manual / "python.md", "python"))
    lit = f'lit() {{ "{sys.executable}" -c "import lit.main; lit.main.main()" "$@"; }}\n'
    said = run("sh", "-ec", lit + blocks(ROOT / manual / "python.md", "sh"))
    assert "1 fuse-softplus" in said and "Passed: 2" in said


def test_the_readme():
    onnx_opt.optimize(BLOCK, None, output="model.onnx")
    before, after = map(int, run_python(blocks(ROOT / "README.md", "python")).split("->"))
    assert after < before
