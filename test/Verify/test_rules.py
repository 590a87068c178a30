"""--verify-rules on rules in YAML."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from places import without_sanitizers

INPUTS = Path(__file__).parent / "Inputs"


def rules_in(name):
    """The sanitizers are slow, and get the first two."""
    texts = re.split(r"^(?=- name: )", (INPUTS / name).read_text(), flags=re.MULTILINE)[1:]
    return [
        pytest.param(text, id=text.split()[2], marks=[without_sanitizers] if index > 1 else [])
        for index, text in enumerate(texts)
    ]


def verify(rules, *flags, status):
    Path("rules.yaml").write_text(rules)
    command = ["onnx-opt", "--verify-rules=rules.yaml", "--verify-instances=300", *flags]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == status, run.stdout + run.stderr
    return run


def status_of(test):
    """As lit would run it."""
    Path("test.onnxtxt").write_text(test)
    commands = [line.replace("%S", ".").replace("%s", "test.onnxtxt") for line in re.findall("# RUN: (.*)", test)]
    return max(subprocess.run(command, shell=True, capture_output=True).returncode for command in commands)


@pytest.mark.parametrize("rule", rules_in("unsound.yaml"))
def test_unsound_rule_gets_a_small_test_that_fails_until_it_is_mended(rule):
    run = verify(rule, status=2)
    assert "refuted" in run.stderr and len(run.stdout) < 1000
    assert status_of(run.stdout) == 2, run.stdout
    if remedy := re.search("excluded by `(where: .*)`", run.stderr):
        Path("rules.yaml").write_text(re.sub("  where: .*\n", "", rule) + f"  {remedy[1]}\n")
        assert status_of(run.stdout) == 0, run.stdout + run.stderr


@pytest.mark.parametrize("rule", rules_in("sound.yaml"))
def test_sound_rule_passes_without_being_called_proved(rule):
    run = verify(rule, status=0)
    assert not run.stdout and "which is no proof" in run.stderr and "types: " in run.stderr


@without_sanitizers
def test_the_condition_that_it_suggests_makes_the_rule_pass():
    rule = "match: s = Add(x, z) y = Sub(s, z)\nreplace: y = Identity(x)\n"
    said = verify(rule + "where: {x: {type: int32}}", status=2).stderr
    remedy = re.search("excluded by `(where: .*)`, and then there is no counterexample", said)
    assert remedy and re.search("broadcast|same-shape-as", remedy[1]), said
    verify(rule + remedy[1], "--verify-seed=1", status=0)


@without_sanitizers
def test_counterexamples_of_several_rules_are_one_test():
    first, second = (each.values[0] for each in rules_in("unsound.yaml")[3:5])
    run = verify(first + second, status=2)
    assert "relu6 must leave" in run.stdout and "root-of-square must leave" in run.stdout
    assert status_of(run.stdout) == 2


@without_sanitizers
def test_a_seed_repeats_its_search():
    rule = rules_in("unsound.yaml")[3].values[0]
    assert verify(rule, status=2).stdout == verify(rule, status=2).stdout


@without_sanitizers
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{match: y = Relu(x), replace: y = Abs(x), where: {x: {type: string}}}", "no instance matches it"),
        ("{match: y = Relu(x), replace: y = acme.Relu(x)}", "--runner runs them elsewhere"),
        ("{match: y = Relu(x), replace: r = Relu(x) y = Relu(r)}", "would apply for ever"),
        ("[]", "it holds no rules"),
    ],
)
def test_a_rule_that_cannot_be_tried_or_never_ends_is_an_error(rule, message):
    assert message in verify(rule, status=1).stderr


@without_sanitizers
@pytest.mark.parametrize(("replacement", "status"), [("Add(x, x)", 0), ("Mul(x, x)", 2)])
def test_a_runner_says_what_a_custom_operator_computes(replacement, status):
    Path("twice.py").write_text("import sys, numpy as np\nnp.savez(sys.argv[3], y=2 * np.load(sys.argv[2])['x'])\n")
    rule = f"match: y = acme.Twice(x)\nreplace: y = {replacement}\nwhere: {{x: {{type: float, constant: false}}}}"
    verify(rule, f"--runner={sys.executable} twice.py", status=status)
