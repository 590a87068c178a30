"""The archive, away from the checkout and with an empty environment; and the tutorial against it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from follow import follow
from places import BUILD, ROOT, needs_system_compiler, without_sanitizers

pytestmark = [needs_system_compiler, without_sanitizers]


def run(*command, env=None):
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def prefix(tmp_path):
    """Where the archive is unpacked."""
    try:
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
        (archive,) = tmp_path.glob("onnx-opt-*.tar.gz")
        shutil.unpack_archive(archive, "é place")
        (unpacked,) = (tmp_path / "é place").iterdir()
        yield unpacked
    finally:
        for large in ("é place", "_CPack_Packages"):
            shutil.rmtree(tmp_path / large, ignore_errors=True)


def assert_runs_on_its_own_libraries(prefix):
    example = prefix / "share/onnx-opt/examples/attention-block.onnxtxt"
    command = prefix / "bin/onnx-opt", "--pipeline=shrink", "--check", example, "-o", "out.onnx"
    said = run(*command, env={"LD_DEBUG": "libs"})
    loaded = [line.split("calling init: ")[1] for line in said.splitlines() if "calling init: " in line]
    assert "same results" in said and any("libonnxruntime" in library for library in loaded)
    assert all(library.startswith((str(prefix), "/lib", "/usr/lib")) for library in loaded), loaded


def assert_has_the_licences(prefix):
    licences = {path.name for path in (prefix / "share/onnx-opt/licenses").iterdir() if any(path.iterdir())}
    assert {"libonnx", "libprotobuf", "llvmdev", "onnxruntime", "libstdcxx"} <= licences, licences
    assert (prefix / "share/onnx-opt/licenses/libonnx/NOTICE").exists()
    assert "Henry Spencer" in (prefix / "share/onnx-opt/NOTICE").read_text()


def assert_tutorial_works(pages, environment):
    shutil.rmtree("softplus", ignore_errors=True)
    said = follow(pages, environment)
    assert said.count("Passed: 1") == 2 and "1 acme.softplus" in said, said
    assert len(Path("softplus/Softplus.cpp").read_text().splitlines()) < 30


def assert_example_passes_its_tests(name, count, prefix, environment):
    run("cmake", "-S", prefix / "share/onnx-opt/plugins" / name, "-B", name, env=environment)
    assert f"Passed: {count} (100.00%)" in run("cmake", "--build", name, "--target", "check", env=environment)


def test_archive_runs_and_builds_plugins(prefix, tmp_path):
    """One test, since each worker would pack an archive of its own."""
    assert_runs_on_its_own_libraries(prefix)
    assert_has_the_licences(prefix)

    # Of our environment, the tutorial gets only lit.
    Path("tools").mkdir()
    Path("tools/lit").symlink_to(shutil.which("lit"))
    environment = {"PATH": os.pathsep.join([str(prefix / "bin"), str(tmp_path / "tools"), os.defpath])}
    assert_tutorial_works([ROOT / "docs/guides/write-a-pass.md", ROOT / "docs/extending.md"], environment)
    assert_tutorial_works([ROOT / "test/releases/1.1/manual/extending.md"], environment)
    assert_example_passes_its_tests("template", 1, prefix, environment)
    # The simulator needs NumPy and onnx.
    Path("tools/python3").symlink_to(sys.executable)
    assert_example_passes_its_tests("npu", 4, prefix, environment)
