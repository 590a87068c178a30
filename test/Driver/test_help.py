"""--help, and completion in the shells."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest


def printed(*command):
    return subprocess.check_output(command, text=True)


def test_the_help_fits_on_one_screen_and_names_only_what_exists():
    lines = printed("onnx-opt", "--help").splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert printed("onnx-opt", "-h").splitlines() == lines
    named = set(re.findall(r"--[a-z-]+", " ".join(lines)))
    assert not named - {"--completion", *re.findall(r"--[a-z-]+", printed("onnx-opt", "--help-all"))}


def completed_by_bash(line):
    script = """eval "$(${1%% *} --completion=bash)"
        COMP_LINE=$1 COMP_POINT=${#1}; _onnx_opt ${1%% *}; printf '%s\\n' "${COMPREPLY[@]}" """
    return printed("bash", "-c", script, "bash", line).split()


@pytest.mark.parametrize(
    ("line", "candidates"),
    [
        ("onnx-opt --pipeline", ["--pipeline-schema", "--pipeline="]),
        ("onnx-opt --pipeline=s", ["shrink", "speed"]),
        ("onnx-opt m.onnx --target open", ["opencv", "openvino"]),
        ("onnx-opt --external-data ", ["always", "auto", "never"]),
        ("onnx-opt -p constant-f", ["constant-fold"]),
        ("onnx-opt -p 'constant-f", ["constant-fold"]),
        ("onnx-opt --pipeline=c", ["chat", "compress", "cut", "custom.yaml"]),
        (r"onnx-opt a\ -", []),
        ("onnx-opt --samples=s", []),
        ("onnx-opt --check s", []),
        ("onnx-reduce --t", ["--test=", "--timeout="]),
    ],
)
def test_bash(line, candidates):
    Path("custom.yaml").touch()
    assert completed_by_bash(line) == candidates


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh():
    Path(".zshrc").write_text('autoload compinit; compinit -u; eval "$(onnx-opt --completion=zsh)"; PS1="ready "')
    Path("model.onnx").touch()
    ours, theirs = pty.openpty()
    environment = os.environ | {"ZDOTDIR": os.getcwd(), "TERM": "xterm"}
    shell = subprocess.Popen(["zsh"], stdin=theirs, stdout=theirs, env=environment, start_new_session=True)
    said = b""
    while b"ready" not in said and select.select([ours], [], [], 60)[0]:
        said += os.read(ours, 1000)
    # Ctrl-A and Ctrl-E turn the completed line into the words of an echo.
    os.write(ours, b"bindkey -e\nonnx-opt --targ\topenv\t--pipeline=shr\tmod\t\x01echo \x05 > line; exit\n")
    try:
        shell.wait(60)
    finally:
        shell.kill()
    assert Path("line").read_text() == "onnx-opt --target=openvino --pipeline=shrink model.onnx\n"


def test_another_shell_is_refused():
    run = subprocess.run(["onnx-opt", "--completion=fish"], capture_output=True, text=True)
    assert run.returncode == 1 and "bash or zsh" in run.stderr
