"""How a target is named, what --info says of it, and the errors of a profile."""

import subprocess
from pathlib import Path

import pytest
from models import onnx_opt
from places import LIB

PIPELINE, CHIP = "--pipeline=mes cibles é/p.yaml", "--target=mes cibles é/chip.yaml"
PLUGIN = f"--load-pass-plugin={LIB}/libRows.so"


def printed(*arguments):
    return subprocess.run(["onnx-opt", *arguments], capture_output=True, text=True, check=True).stdout


@pytest.fixture(autouse=True)
def model_and_profiles():
    header = '<ir_version: 10, opset_import: ["" : 18]>\n'
    Path("m.onnxtxt").write_text(header + "g (float[N] x) => (y) { n = Neg(x) y = Sin(n) }")
    folder = Path("mes cibles é")
    folder.mkdir()
    # As Windows saves it.
    (folder / "base.yaml").write_bytes(b"\xef\xbb\xbfextends: onnxruntime\r\noperators:\r\n  Neg: false\r\n")
    (folder / "chip.yaml").write_text("extends: base.yaml\noperators: {Sin: false}")
    (folder / "p.yaml").write_text("target: base.yaml\npasses: [cse]")


def test_pipeline_names_its_target_relative_to_itself():
    assert "Mul(x" in printed("m.onnxtxt", PIPELINE)


@pytest.mark.parametrize("flag", ["--target=onnxruntime", "--skip=legalize"])
def test_flag_wins_over_the_pipeline(flag):
    assert "Neg(x" in printed("m.onnxtxt", PIPELINE, flag)


def test_two_targets_are_refused():
    Path("other.yaml").write_text("target: mnn\npasses: []")
    assert "name two targets" in onnx_opt("m.onnxtxt", PIPELINE, "--pipeline=other.yaml", status=1)


def test_legalize_needs_a_target():
    assert "it needs a target" in onnx_opt("m.onnxtxt", "-p", "legalize", status=1)


@pytest.mark.parametrize("flags", [[], ["--skip=legalize"]], ids=str)
def test_printed_pipeline_does_the_same(flags):
    Path("printed.yaml").write_text(printed(PIPELINE, "--print-pipeline", *flags))
    assert printed("--pipeline=printed.yaml", "--print-pipeline") == Path("printed.yaml").read_text()
    assert printed("m.onnxtxt", "--pipeline=printed.yaml") == printed("m.onnxtxt", PIPELINE, *flags)


def test_info_describes_the_model_as_it_is_and_lists_what_stands_in_the_way():
    info = printed("m.onnxtxt", "--info", CHIP)
    assert info.startswith(printed("m.onnxtxt", "--info").split("worth trying:")[0]), info
    assert "would apply lower-arithmetic" in info and "Sin 'y': chip lacks Sin" in info, info


def test_info_says_when_nothing_stands_in_the_way():
    assert "it runs every node as it is" in printed("m.onnxtxt", "--info", "--target=tract")


def test_model_that_cannot_run_is_not_written():
    onnx_opt("m.onnxtxt", CHIP, "-o", "never.onnx", status=1)
    assert not Path("never.onnx").exists()


def test_lowering_of_a_plugin_is_tried_first():
    assert "Cos(" in printed("m.onnxtxt", PLUGIN, CHIP, "--check")


def test_lower_ops_can_ask_for_the_lowering_of_a_plugin():
    assert "Cos(" in printed("m.onnxtxt", PLUGIN, "-p", "lower-ops: [rows.sin-by-cos]")


def test_misspelt_target_gets_a_suggestion():
    assert "did you mean 'openvino'?" in onnx_opt("m.onnxtxt", "--target=openvin", status=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a profile is a map"),
        ("name: chip", "the profile has no operators"),
        ("version: 3", "profiles of versions 1 and 2, not '3'"),
        ("extends: bad.yaml", "'bad.yaml' extends itself"),
        ("extends: mnn\nmaxrank: 4", "bad.yaml:2:1: error: unknown key 'maxrank'; did you mean 'max-rank'?"),
        ("only: [Rellu]", "unknown operator 'Rellu'; did you mean 'Relu'?"),
        ("only: [FastGelu]", "did you mean 'com.microsoft.FastGelu'?"),
        ("operators: [Relu]", "use the key 'only'"),
        ("operators: {Softmax: {attributes: {axs: [1]}}}", "Softmax has no attribute 'axs'"),
        ("operators: {Relu: {except: [{after: Mull}]}}", "did you mean 'Mul'?"),
        ("operators: {Constant: false}", "every target takes constants"),
        ("operators: {Relu: maybe}", "expected true or false"),
        ("operators: {Relu: {types: [flaot]}}", "unknown element type 'flaot'"),
        ("operators: {Relu: {ranks: []}}", "the list is empty"),
        ("operators: {Relu: {except: [{is: computd}]}}", "did you mean 'computed'?"),
        ("operators: {Relu: {except: [{}]}}", "expected a map"),
        ("operators: {Relu: {except: {operands: {first: {rank: 1}}}}}", "expected the position of an operand"),
        ("extends: mnn\nopsets: [17, 11]", "the first and the last"),
        ("extends: mnn\nopsets: [1, 6]", "writes the opsets from 7"),
        ("extends: mnn\nneeds: [static]", "did you mean 'static-shapes'?"),
        ("extends: mnn\nquirks: [shy]", "unknown quirk 'shy'"),
        ("extends: mnn\nlowerings: [{match: y = Neg(x)}]", "bad.yaml:2:"),
    ],
)
def test_bad_profile_is_refused(text, message):
    Path("bad.yaml").write_text(text)
    assert message in (said := onnx_opt("m.onnxtxt", "--target=bad.yaml", status=1)), said
