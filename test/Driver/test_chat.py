"""The preset chat makes a folder from which onnxruntime-genai generates what the export does."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime_genai as genai
import pytest
from compressed import graphs_of
from decoders import VOCABULARY, Decoder, Generation, divergence
from models import onnx_opt
from seeded import rng

genai.disable_telemetry_events()
CHAT = ["export", "--target=genai", "--pipeline=chat", "-o", "chat"]


def generator(most=200):
    model = genai.Model("chat")
    options = genai.GeneratorParams(model)
    options.set_search_options(max_length=most, min_length=most, do_sample=False)
    return genai.Generator(model, options), genai.Tokenizer(model)


def loss():
    text, (own, _) = rng.integers(1, VOCABULARY, (1, 100)), generator()
    rows = []
    for token in text[0]:
        own.append_tokens(np.array([token], np.int32))
        rows.append(own.get_logits()[0, -1])
    return divergence(Generation("export/model.onnx").append(text)[0], np.array(rows))


def nodes_of(op_type):
    graphs = graphs_of(onnx.load("chat/model.onnx").graph)
    return [node for graph in graphs for node in graph.node if node.op_type == op_type]


def weights():
    return json.loads(Path("report.model.json").read_text())["compression"]["weights"]


@pytest.mark.parametrize(
    "decoder",
    [Decoder(), Decoder(turned=0), Decoder(window=9), Decoder(is_merged=True)],
    ids=["rotary", "learnt", "window", "merged"],
)
def test_folder_is_small_and_generates_as_the_export_does(decoder):
    decoder.export()
    said = onnx_opt(*CHAT)
    assert "in onnxruntime-genai" in said and loss() < 0.1, said
    config = json.loads(Path("chat/genai_config.json").read_text())
    assert config["search"]["past_present_share_buffer"] and nodes_of("GroupQueryAttention")
    assert not nodes_of("MatMul") and Path("chat/tokenizer.json").exists()
    assert (
        sum(each.stat().st_size for each in Path("chat").glob("*.onnx*"))
        < 0.3 * Path("export/model.onnx").stat().st_size
    )


def test_reply_can_be_stopped_and_a_turn_appended():
    Decoder().export()
    onnx_opt(*CHAT)
    own, tokenizer = generator()
    own.append_tokens(tokenizer.encode("Who are you?"))
    for _ in range(5):
        own.generate_next_token()
    # Without this, onnxruntime-genai 0.18 gives any model a wrong token for the last of the reply.
    own.get_logits()
    own.append_tokens(tokenizer.encode("Stop. Say it in French."))
    text = own.get_sequence(0)
    assert len(text) == 12 + 5 + 23 and tokenizer.decode(text[:12]) == "Who are you?"
    anew, _ = generator()
    anew.append_tokens(text)
    assert divergence(anew.get_logits(), own.get_logits()) < 0.01


@pytest.mark.parametrize("is_merged", [False, True])
def test_what_cannot_be_fused_still_generates(is_merged):
    Decoder(has_slopes=True, is_merged=is_merged).export()
    said = onnx_opt(*CHAT)
    assert "a bias is added to its scores" in said and "the cache stays in floats" in said
    assert not json.loads(Path("chat/genai_config.json").read_text())["search"]["past_present_share_buffer"]
    assert loss() < 0.1


def test_table_is_stored_once_and_its_common_tokens_keep_8_bits():
    Decoder().export()
    onnx_opt(*CHAT)
    tables = {node.input[0] for node in nodes_of("GatherBlockQuantized")}
    codes = [
        tuple(each.dims)
        for each in onnx.load("chat/model.onnx").graph.initializer
        if each.data_type == onnx.TensorProto.UINT8
    ]
    assert len(tables) == 2 and sorted(np.prod(dims) for dims in codes if dims[0] == 224) == [224 * 32]


def test_head_computes_only_the_last_position():
    Decoder().export()
    onnx_opt(*CHAT)
    *_, last = nodes = onnx.load("chat/model.onnx").graph.node
    assert last.op_type == "Concat" and {node.op_type for node in nodes if node.output[0] in last.input} == {
        "MatMulNBits"
    }


def test_budget_is_kept_with_more_bits():
    Decoder().export()
    assert "budget kept" in onnx_opt(*CHAT, "--max-kl=0.002", "--report=report.json")
    assert loss() < 0.005 and any(each["format"] == "w8/64" for each in weights())


def test_choices_take_globs():
    Decoder().export()
    onnx_opt(*CHAT, "--set=compress.choices={'down*': w8, down1: float}", "--report=report.json")
    formats = {each["layer"]: each["format"] for each in weights()}
    assert (formats["up0"], formats["down0"], formats["down1"]) == ("w4/32", "w8/64", None)
    assert "no layer with a weight" in onnx_opt(*CHAT, "--set=compress.choices={'dawn*': w8}", status=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_samples_may_be_a_text(encoding):
    Decoder().export()
    onnx_opt(*CHAT)
    own = Path("chat/model.onnx.data").read_bytes()
    Path("text.txt").write_text("A café's text, of several lines.\r\n" * 100, encoding=encoding)
    onnx_opt(*CHAT, "--samples=text.txt")
    assert Path("chat/model.onnx.data").read_bytes() != own
    Path("text.txt").write_text("")
    assert "there is no text in" in onnx_opt(*CHAT, "--samples=text.txt", status=1)
    Path("export/tokenizer.json").unlink()
    assert "needs a tokenizer.json" in onnx_opt(*CHAT, "--samples=text.txt", status=1)


def test_folder_that_genai_cannot_take_is_refused():
    Decoder().export()
    Path("export/config.json").write_text("{}")
    assert "nothing says which token ends a text" in onnx_opt(*CHAT, status=1)
    Path("export/config.json").write_text("[" * 300_000)
    assert "nests more than 256 levels" in onnx_opt(*CHAT, status=1)
    Path("export/config.json").write_text("{}")
    assert not Path("chat/model.onnx").exists()
    shutil.copy("export/model.onnx", "export/b.onnx")
    Path("export/model.onnx").rename("export/a.onnx")
    assert "takes one decoder" in onnx_opt(*CHAT, status=1)
