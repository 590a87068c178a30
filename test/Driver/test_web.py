"""The preset web makes a repository as Transformers.js reads it."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from compressed import build, samples
from decoders import VOCABULARY, WIDTH, Decoder, Generation, divergence
from models import onnx_opt, optimized
from places import without_sanitizers
from seeded import normal, rng

WEB = ["export", "--pipeline=web", "-o", "web"]
LOSSES = {"": 1e-6, "_fp16": 1e-4, "_quantized": 0.01, "_q4": 0.1, "_q4f16": 0.1}


def test_decoder_gets_five_variants_that_generate():
    Decoder().export()
    assert "steps of generating text, KL divergence " in onnx_opt(*WEB, "--report=report.json")
    prompt, step = rng.integers(0, VOCABULARY, (2, 30)), rng.integers(0, VOCABULARY, (2, 1))
    mask = np.ones_like(prompt)
    mask[1, :9] = 0
    for suffix, most in LOSSES.items():
        before, after = Generation("export/model.onnx", 2), Generation(path := f"web/onnx/model{suffix}.onnx", 2)
        assert divergence(before.append(prompt, mask)[:, 9:], after.append(prompt, mask)[:, 9:]) < most, suffix
        assert divergence(before.append(step), after.append(step)) < 2 * most, suffix
        graph = onnx.load(path).graph
        tables = [
            each
            for each in graph.initializer
            if VOCABULARY in each.dims and np.prod(each.dims) >= VOCABULARY * WIDTH / 2
        ]
        assert len(tables) == 1, suffix
        assert graph.input[-1].type.tensor_type.shape.dim[0].dim_param == "batch_size"
    config = json.loads(Path("web/config.json").read_text())
    assert config["transformers.js_config"]["kv_cache_dtype"] == {"fp16": "float16", "q4f16": "float16"}
    assert config["num_attention_heads"] == 4 and Path("web/tokenizer.json").exists()


@without_sanitizers
def test_data_files_have_its_names_and_are_counted():
    Decoder().export()
    onnx_opt(*WEB, "--external-data=always", "--external-max-size=100000")
    counts = json.loads(Path("web/config.json").read_text())["transformers.js_config"]["use_external_data_format"]
    names = {f"{model}_data{f'_{n}' if n else ''}" for model, count in counts.items() for n in range(count)}
    assert counts["model.onnx"] > 2 and names == {each.name for each in Path("web/onnx").glob("*_data*")}


def test_model_without_samples_is_compressed_without():
    Path("export").mkdir()
    Path("export/config.json").write_text("{}")
    for name in ("encoder_model", "decoder_model"):
        model = build("g (float[N,128] x) => (float[N,128] y) { y = MatMul(x, w) }", w=normal(128, 128, scale=0.1))
        onnx.save(model, f"export/{name}.onnx")
    Path("samples").mkdir()
    samples(lambda: {"x": normal(8, 128)}, folder="samples/encoder_model")
    onnx_opt(*WEB, "--samples=samples", "--report=report.json")
    reports = [json.loads(Path(f"report.onnx.{name}_model_q4.json").read_text()) for name in ("encoder", "decoder")]
    assert [bool(each["check"]) for each in reports] == [True, False]
    assert all(each["compression"]["weights"][0]["format"] == "w4/32" for each in reports)


@without_sanitizers
def test_variants_of_an_earlier_run_are_not_taken_for_models():
    Decoder().export()
    said = onnx_opt(*WEB, "--no-check")
    assert re.search(r"done, (.+?) ->", said)[1] == re.search(r"model\.onnx +\d+ -> \d+ +(.+?) ->", said)[1]
    onnx_opt("web", "--pipeline=web", "-o", "again", "--no-check")
    assert sorted(each.name for each in Path("again/onnx").iterdir()) == sorted(f"model{each}.onnx" for each in LOSSES)


@without_sanitizers
def test_machine_without_a_gpu_gets_its_models_untried(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "none.json")
    Decoder().export()
    onnx_opt(*WEB, "--report=report.json")
    assert json.loads(Path("report.onnx.model_q4.json").read_text())["deployment"]["outcome"] == "not-tried"


def test_single_model_is_refused():
    Decoder().export()
    assert "takes a folder" in onnx_opt("export/model.onnx", "--pipeline=web", "-o", "out.onnx", status=1)


@pytest.mark.parametrize("target", ["onnxruntime", "webgpu"])
def test_order_of_w4_and_fp16_does_not_matter(target):
    model, sizes = Decoder().model(), []
    for passes in ["include: w4, include: fp16", "include: fp16, include: w4"]:
        graph = optimized(model, "both", f"--target={target}", "--no-check", "-p", passes).graph
        sizes.append(sum(onnx.numpy_helper.to_array(each).nbytes for each in graph.initializer))
        assert not [
            each.name
            for each in graph.initializer
            if each.data_type == onnx.TensorProto.FLOAT and np.prod(each.dims) > WIDTH
        ]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.01)
