import html
import os
import pickle
import random
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnx_opt
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_opt import OnnxOptError, optimize
from support import BLOCK, CLASSIFIER, SOFTPLUS, operators, parse, run


def test_every_kind_of_source_gives_what_the_command_gives():
    run("onnx-opt", BLOCK, "-o", "é in.onnx")
    run("onnx-opt", "--pipeline=shrink", "é in.onnx", "-o", "out.onnx")
    proto = onnx.load("é in.onnx")
    loaded = onnx_opt.load(proto)
    for source in ("é in.onnx", Path("é in.onnx"), proto, loaded):
        assert optimize(source).model == onnx.load("out.onnx")
    assert proto == loaded.to_proto() == onnx.load("é in.onnx")


def test_the_call_of_the_first_release():
    written = optimize(str(BLOCK), None, output="plain.onnx")
    assert written.model is None and written.path == Path("plain.onnx")
    result = optimize(
        onnx.load(written.path),
        "shrink",
        passes="strip",
        options={"dedup-weights.transposed": True},
        input_shapes={"x": [2, "length", 4]},
        skip=["fuse-gelu"],
        check=True,
        flags=["--threads=1"],
    )
    assert "Gelu" not in operators(result.model)
    assert onnx_opt.load(result.model).value("x").type == "float[2,length,4]"
    assert len(result.model.graph.node) == result.report["after"]["nodes"] < written.report["after"]["nodes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"passes": "cs"}, "-p:1:1: error: unknown pass 'cs'"),
        ({"pipeline": "absent.yaml"}, "absent.yaml"),
        ({"options": {"cse.colour": 1}}, "colour"),
        ({"input_shapes": {"z": [1]}}, "'z'"),
        ({"flags": ["--colour-scheme"]}, "colour-scheme"),
        ({"flags": ["--threads", "many"]}, "'--threads=many'"),
        ({"flags": ["--help"]}, "help"),
        ({"samples": [], "check": True}, "no samples"),
        ({"samples": [{"z": np.ones(1)}], "check": True}, "sample 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(OnnxOptError, match=message) as caught:
        optimize(parse(SOFTPLUS), **arguments)
    assert caught.value.status == 1


def test_warnings_point_at_the_caller():
    with pytest.warns(onnx_opt.OnnxOptWarning, match="opset") as caught:
        optimize(parse(SOFTPLUS, opset=99))
    assert caught[0].filename == __file__


def test_samples_are_any_iterable():
    generator = np.random.default_rng(0)
    samples = [{"image": generator.random((1, 8, 8, 3), np.float32)} for _ in range(4)]
    Path("folder").mkdir()
    for number, sample in enumerate(samples):
        np.savez(f"folder/{number}.npz", **sample)
    expected = optimize(CLASSIFIER, "int8", samples="folder").model
    assert "QuantizeLinear" in operators(expected)
    assert optimize(CLASSIFIER, "int8", samples=samples).model == expected
    assert optimize(CLASSIFIER, "int8", samples=iter(samples)).model == expected


def test_a_sequence_of_samples_is_read_when_needed_and_what_it_raises_passes_through():
    class Unreadable(Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            raise KeyError("the disk is gone")

    assert optimize(CLASSIFIER, samples=Unreadable()).model
    with pytest.raises(KeyError, match="the disk is gone"):
        optimize(CLASSIFIER, "int8", samples=Unreadable())


def test_a_generator_may_use_its_array_again():
    def in_one_array(samples):
        array = np.empty((1, 8, 8, 3), np.float32)
        for sample in samples:
            array[...] = sample["image"]
            yield {"image": array}

    samples = [{"image": np.full((1, 8, 8, 3), level, np.float32)} for level in (9, 1)]
    expected = optimize(CLASSIFIER, "int8", samples=samples).model
    assert optimize(CLASSIFIER, "int8", samples=in_one_array(samples)).model == expected


def test_a_notebook_gets_the_page_and_names_stay_text():
    model = parse(SOFTPLUS)
    model.graph.input[0].name = model.graph.node[0].input[0] = '"><script>x'
    result = optimize(model)
    assert html.escape(result.html) in result._repr_html_()
    assert "<html" in result.html and "<script>x" not in result.html


def test_damaged_models_only_raise():
    generator = random.Random(0)
    whole = optimize(BLOCK, None).model.SerializeToString()
    refused = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] = generator.randrange(256)
        Path("damaged.onnx").write_bytes(damaged)
        with warnings.catch_warnings(action="ignore"):
            try:
                optimize("damaged.onnx")
            except OnnxOptError:
                refused += 1
    assert 0 < refused < 300


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.skipif("ONNXOPT_PORT" in os.environ, reason="the emulator is a process")
def test_no_process_and_no_file_without_a_model_to_run():
    script = f"import onnx_opt; onnx_opt.optimize(onnx_opt.optimize({str(BLOCK)!r}, None).model)"
    trace = run("strace", "-f", "-e", "trace=execve,openat", sys.executable, "-B", "-c", script)
    assert trace.count("execve(") == 1 and "O_CREAT" not in trace


def test_a_function_stands_for_a_runtime():
    def runner(path, inputs):
        model = onnx.load(path)
        if any(node.op_type == "Softsign" for node in model.graph.node):
            raise NotImplementedError("no Softsign")
        return {"y": ReferenceEvaluator(model).run(None, inputs)[0]} if model.graph.output[0].name == "y" else {}

    text = '<ir_version: 10, opset_import: ["" : 18]> g (float[n] x) => (float[n] y) { y = Softsign(x) }'
    result = onnx_opt.optimize(onnx.parser.parse_model(text), runner=runner)
    assert result.report["deployment"]["outcome"] == "agrees" and result.report["deployment"]["avoided"] == ["Softsign"]


def test_runtimes_are_sought_in_this_python(monkeypatch):
    monkeypatch.setenv("PATH", "")
    text = '<ir_version: 10, opset_import: ["" : 18]> g (float[n] x) => (float[n] y) { y = Neg(x) }'
    result = onnx_opt.optimize(onnx.parser.parse_model(text), target="opencv")
    assert result.report["deployment"]["runtime"].startswith("OpenCV")


def test_a_report_is_whole_when_it_is_read_after_its_model_has_gone():
    onnx_opt.optimize(BLOCK, None, output="model.onnx")
    read_at_once = onnx_opt.optimize("model.onnx", output="out.onnx", check=True).report
    result = onnx_opt.optimize("model.onnx", output="out.onnx", check=True)
    for name in ("model.onnx", "out.onnx"):
        Path(name).write_bytes(b"")
    for each in (pickle.loads(pickle.dumps(result)), result):
        assert all(each.report[part] == read_at_once[part] for part in ("before", "after", "check"))
        assert "LayerNormalization" in each.html
