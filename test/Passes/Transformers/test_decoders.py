"""The passes for decoders keep what a model generates, turn after turn and in padded batches."""

import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import pytest
from compressed import graphs_of
from decoders import VOCABULARY, Decoder, Generation, divergence
from models import onnx_opt, reported, saved
from places import ROOT
from seeded import rng

ORIGINAL = "export/model.onnx"
FUSABLE = {
    "grouped heads": Decoder(),
    "own heads": Decoder(shared_heads=4),
    "a partial rotation": Decoder(features=32),
    "a rotation that the kernel cannot do": Decoder(turned=8),
    "a scaled rotation": Decoder(scale_of_angles=1.2),
    "angles that change with the length": Decoder(long_text=100),
    "a sliding window": Decoder(window=5),
    "normalized heads": Decoder(normalizes_heads=True),
    "learnt positions": Decoder(turned=0),
    "learnt positions that it counts": Decoder(turned=0, takes_positions=False),
    "a rotation by positions that it counts": Decoder(takes_positions=False),
    "a merged decoder": Decoder(is_merged=True),
}
UNFUSABLE = {
    "a bias is added to its scores": Decoder(has_slopes=True),
    "its mask hides more or less": Decoder(is_causal=False),
    "the same multiple of 8 features": Decoder(features=12, turned=12),
    "it takes no mask": Decoder(takes_mask=False),
}


def tokens(batch, length):
    return rng.integers(0, VOCABULARY, (batch, length))


def run(passes, *flags, status=0):
    return onnx_opt(
        ORIGINAL, "--target=onnxruntime", "-p", f"include: shrink, {passes}", "-o", "out.onnx", *flags, status=status
    )


def count(op_type):
    return sum(node.op_type == op_type for graph in graphs_of(onnx.load("out.onnx").graph) for node in graph.node)


@pytest.mark.parametrize("cache", ["shared", "appended"])
@pytest.mark.parametrize("kind", FUSABLE)
def test_fused_decoder_gives_the_same_logits_in_each_turn(kind, cache):
    FUSABLE[kind].export()
    run(f"fuse-decoder: {{cache: {cache}}}", "--verify-each")
    assert (count("GroupQueryAttention"), count("Softmax")) == (2, 0)
    before, after = Generation(ORIGINAL), Generation("out.onnx")
    for turn in [tokens(1, length) for length in (7, 1, 1, 4, 1, 110, 1)]:
        np.testing.assert_allclose(after.append(turn), before.append(turn), atol=1e-3)


@pytest.mark.parametrize(
    "passes", ["fuse-decoder", "fuse-decoder: {cache: appended}", "fuse-decoder, last-token", "last-token"]
)
@pytest.mark.parametrize("kind", ["grouped heads", "learnt positions", "angles that change with the length"])
def test_each_row_of_a_padded_batch_is_as_if_alone(kind, passes):
    FUSABLE[kind].export()
    run(passes)
    mask = np.array([[1, 1, 1, 1, 1], [0, 0, 1, 1, 1], [1, 1, 1, 0, 0], [0, 1, 0, 1, 1]])
    prompts, steps = tokens(4, 5), tokens(4, 2)
    batch = Generation("out.onnx", 4)
    first, *later = batch.append(prompts, mask), batch.append(steps[:, :1]), batch.append(steps[:, 1:])
    for row, flags in enumerate(mask == 1):
        wanted = Generation(ORIGINAL).append([[*prompts[row, flags], *steps[row]]])[0]
        got = np.concatenate(
            [first[row] if "last-token" in passes else first[row, flags], *(each[row] for each in later)]
        )
        np.testing.assert_allclose(got, wanted[-len(got) :], atol=1e-3)
    assert first.shape[1] == (1 if "last-token" in passes else 5)


def test_rotation_goes_inside_where_a_table_gives_its_angles():
    Decoder().export()
    run("fuse-decoder, dead-node-elim")
    assert count("Cos") == count("RotaryEmbedding") == 0
    assert "position_ids" not in [each.name for each in onnx.load("out.onnx").graph.input]


def test_rotation_stays_where_its_angles_change():
    Decoder(long_text=100).export()
    assert "the rotation of 2 of 2 layers stays as it is" in run("fuse-decoder")


@pytest.mark.parametrize("reason", UNFUSABLE)
def test_other_attention_is_an_error_or_is_left(reason):
    UNFUSABLE[reason].export()
    assert reason in run("fuse-decoder", status=1) and not Path("out.onnx").exists()
    assert reason in run("fuse-decoder: {if-possible: true}")
    assert (count("GroupQueryAttention"), count("Softmax")) == (0, 2)


def test_cache_that_another_node_reads_is_not_shared():
    Decoder().export()
    model = onnx.load(ORIGINAL)
    model.graph.node[-1].output[0] = "plain"
    model.graph.node.extend(
        [
            onnx.helper.make_node("ReduceMax", ["present.1.key"], ["peak"], keepdims=0),
            onnx.helper.make_node("Add", ["plain", "peak"], ["logits"]),
        ]
    )
    onnx.save(model, ORIGINAL)
    assert "reads its cache 'past_key_values.1.key'" in run("fuse-decoder", status=1)


def test_target_without_the_operator_is_an_error():
    Decoder().export()
    assert "has no GroupQueryAttention" in onnx_opt(
        ORIGINAL, "--target=tract", "--no-check", "-p", "fuse-decoder", status=1
    )


@pytest.mark.parametrize("name", ["fuse-decoder", "last-token", "write-samples", "quantize-cache"])
def test_model_without_a_cache_is_refused(name):
    model = saved("plain", "g (int64[N,L] input_ids) => (float[N,L] logits) { logits = Cast<to=1>(input_ids) }")
    assert "it has no cache" in onnx_opt(model, "-p", name, status=1)


def test_cache_of_8_bits_serves_prompts_steps_and_further_turns():
    Decoder().export()
    assert "2 of 2 attention blocks" in run("fuse-decoder, write-samples, quantize-cache")
    before, after = Generation(ORIGINAL), Generation("out.onnx")
    for turn in [tokens(1, length) for length in (30, 1, 1, 40, 1)]:
        assert divergence(before.append(turn), after.append(turn)) < 0.005
    assert {each.dtype for each in after.cache.values()} == {np.dtype(np.int8)}


@pytest.mark.parametrize(
    ("decoder", "passes", "reason"),
    [
        (Decoder(), "write-samples, quantize-cache", "only a shared cache can be quantized"),
        (Decoder(), "fuse-decoder, quantize-cache", "it needs samples"),
        (Decoder(), "fuse-decoder, write-samples, quantize-cache: {max-kl: 1e-6}", "it would add a KL divergence"),
    ],
    ids=["appended", "no samples", "tight budget"],
)
def test_cache_that_cannot_be_quantized_is_an_error(decoder, passes, reason):
    decoder.export()
    assert reason in run(passes, status=1)


def test_own_texts_lessen_the_loss_and_follow_the_seed():
    Decoder().export()
    text, losses, results = tokens(8, 64), [], []
    for first in ["cse", "write-samples", "write-samples", "write-samples: {seed: 1}"]:
        run(f"{first}, compress: {{format: w4, all-layers: true}}")
        losses.append(divergence(Generation(ORIGINAL, 8).append(text), Generation("out.onnx", 8).append(text)))
        results.append(Path("out.onnx").read_bytes())
    assert max(losses[1:]) < 0.9 * losses[0], losses
    assert results[1] == results[2] != results[3]


def test_check_sees_a_fault_that_shows_only_through_the_cache():
    Decoder().export()
    model = onnx.load(ORIGINAL)
    (positions,) = [node for node in model.graph.node if node.output[0] == "positions"]
    positions.CopyFrom(onnx.helper.make_node("Min", ["position_ids", "most"], ["positions"]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(9), "most"))
    onnx.save(model, "faulty.onnx")
    assert "error: check:" in onnx_opt(ORIGINAL, "--compare=faulty.onnx", status=2)
    said = onnx_opt(ORIGINAL, "--pipeline=shrink", "--check", "-o", "out.onnx")
    assert "generat" in said


def test_lossy_result_is_judged_by_what_it_generates_and_not_by_made_up_inputs():
    Decoder().export()
    flags = [ORIGINAL, "--pipeline=w4", "--check", "-o", "out.onnx"]
    assert re.search(r"close results in \d+ steps of generating text", onnx_opt(*flags))
    said = onnx_opt(*flags, "--min-snr=90", status=2)
    assert "when it generates, 'logits' has" in said and "layers that lose the most" in said


def test_output_that_generating_does_not_read_is_checked_too():
    Decoder().export()
    model = onnx.load(ORIGINAL)
    model.graph.node.append(onnx.helper.make_node("Abs", ["last"], ["hidden"]))
    model.graph.output.append(onnx.helper.make_tensor_value_info("hidden", onnx.TensorProto.FLOAT, [None] * 3))
    onnx.save(model, ORIGINAL)
    rule = "rewrite: {rules: [{name: negate, match: 'y = Abs(x)', replace: 'y = Neg(x)'}]}"
    assert "'hidden' has" in onnx_opt(ORIGINAL, "-p", rule, "-p", "include: fp16", "--check", status=2)


def test_bench_times_a_prompt_and_a_step_at_the_context():
    Decoder().export()
    report, said = reported(ORIGINAL, "--pipeline=shrink", "--bench", "--context=40")
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert "a prompt of 40 tokens" in said and report["bench"]["step_seconds"]
    assert "it needs --bench" in onnx_opt(ORIGINAL, "--context=40", status=1)
    assert "has no room" in run("fuse-decoder", "--bench", "--context=250", status=1)
