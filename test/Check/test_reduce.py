"""onnx-reduce cuts a long chain down to the node that a wrong pattern breaks, or that a command looks for."""

import shlex
import subprocess

import numpy as np
import onnx
import pytest
from models import saved
from places import LIB
from seeded import rng


@pytest.fixture
def chain():
    blocks = [
        f"s{i} = Shape(v{i}) r{i} = Reshape(v{i}, s{i}) m{i} = MatMul(r{i}, w) "
        f"v{i + 1} = {'Abs' if i == 17 else 'Sin'}(m{i})"
        for i in range(30)
    ]
    graph = f"g (float[N,8] v0) => (float[N,8] v30) {{ {' '.join(blocks)} }}"
    return saved("big", graph, w=rng.standard_normal((8, 8), dtype=np.float32))


def reduce(model, command):
    return subprocess.run(["onnx-reduce", model, f"--test={command}"], capture_output=True, text=True)


def test_finds_the_node_that_a_wrong_pattern_breaks(chain):
    plugin = shlex.quote(str(LIB / "libProbe.so"))
    wrong = f"onnx-opt --load-pass-plugin={plugin} -p 'simplify: {{patterns: wrong}}' $1 -o wrong.onnx"
    small = onnx.parser.parse_model(reduce(chain, f"{wrong}; onnx-opt $1 --compare=wrong.onnx; test $? = 2").stdout)
    assert [node.op_type for node in small.graph.node] == ["Abs"]


def test_finds_the_node_that_a_command_looks_for(chain):
    small = onnx.parser.parse_model(reduce(chain, "onnx-opt $1 | grep -q 'm20 = MatMul'").stdout)
    assert [node.op_type for node in small.graph.node] == ["MatMul"] and not small.graph.initializer
    onnx.checker.check_model(small, full_check=True)


def test_command_must_hold_for_the_whole_model(chain):
    refusal = reduce(chain, "echo no luck; false")
    assert refusal.returncode == 1 and "for the model as it is, the command exited with 1: no luck" in refusal.stderr


def test_command_that_runs_out_of_time_is_ended_with_all_that_it_started(chain):
    """Otherwise the sleep would hold the pipe open."""
    command = ["onnx-reduce", chain, "--timeout=1", "--test=sleep 600 >&3; test -f $1"]
    stuck = subprocess.run(["sh", "-c", 'exec "$@" 3>&1', "sh", *command], capture_output=True, text=True, timeout=300)
    assert stuck.returncode == 1


def test_a_timeout_of_zero_is_no_limit():
    model = saved("one", "g (float[2] x) => (float[2] y) { y = Abs(x) }")
    subprocess.run(["onnx-reduce", model, "--timeout=0", "--test=sleep 0.3; true"], check=True)
