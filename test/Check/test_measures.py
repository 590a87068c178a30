"""A lossy run measures its result unasked, and holds each output to a measure that fits it."""

from pathlib import Path

import numpy as np
import pytest
from compressed import samples
from models import onnx_opt, reported, saved
from seeded import normal


def measured(graph, right, wrong, *flags, status=2, **weights):
    first, second = saved("a", graph % right, **weights), saved("b", graph % wrong, **weights)
    return onnx_opt(first, f"--compare={second}", *(flags or ["--min-snr=20"]), status=status)


@pytest.fixture
def fragile():
    """One scale cannot serve the channels between its layers. Returns the arguments of a run."""
    uneven = np.geomspace(1, 1000, 32, dtype=np.float32)
    graph = "g (float[1,8,8,8] x) => (float[1,16,4,4] y) { [loud] c = Conv(x, w) r = Elu(c) [head] y = Conv(r, v) }"
    w, v = normal(32, 8, 3, 3) * uneven[:, None, None, None], normal(16, 32, 3, 3) / uneven[:, None, None]
    return saved("in", graph, w=w, v=v), samples(lambda: {"x": normal(1, 8, 8, 8)}), "-o", "out.onnx"


PLAIN_INT8 = ["--pipeline=int8", "--set=quantize.mixed-precision=false", "--skip=equalize-channels"]


def test_ruined_result_is_not_written(fragile):
    said = onnx_opt(*fragile, *PLAIN_INT8, status=2)
    assert "quantize.exclude-nodes" in said and "--no-check" in said and not Path("out.onnx").exists()
    assert "check:" not in onnx_opt(*fragile, *PLAIN_INT8, "--no-check")
    assert "contradicts" in onnx_opt(*fragile, "--pipeline=int8", "--no-check", "--check", status=1)


def test_samples_of_a_pass_are_measured_on_too(fragile):
    onnx_opt(fragile[0], *PLAIN_INT8, "--set=quantize.samples=samples", status=2)


def test_summary_leads_with_the_loss_on_samples_that_were_held_out(fragile):
    assert onnx_opt(*fragile, "--pipeline=w8").startswith("  check: close results in 4 runs")
    assert "in 16 runs" in onnx_opt(*fragile, "--pipeline=w8", "--set=compress.hold-out=0")
    assert "below 1" in onnx_opt(*fragile, "--pipeline=w8", "--set=compress.hold-out=1", status=1)


def test_exact_pipeline_runs_nothing_unasked(fragile):
    assert "check:" not in onnx_opt(*fragile, "--pipeline=shrink")


def test_layer_that_was_only_evened_out_is_not_blamed():
    uneven = np.geomspace(1, 300, 32, dtype=np.float32)
    graph = "g (float[1,8,8,8] x) => (float[1,16,4,4] y) { [first] c = Conv(x, w) r = Relu(c) y = Conv(r, v) }"
    w, v = normal(32, 8, 3, 3) * uneven[:, None, None, None], normal(16, 32, 3, 3) / uneven[:, None, None]
    given = samples(lambda: {"x": normal(1, 8, 8, 8)})
    report, _ = reported(saved("in", graph, w=w, v=v), "--pipeline=int8", given, "--check", "-o", "out.onnx")
    assert all(loss["snr_db"] > 20 for loss in report["check"]["losses"]), report["check"]["losses"]


def test_labels_must_mostly_stay():
    said = measured("g (float[64,10] x) => (int64[64,1] y) { y = %s<axis = 1>(x) }", "ArgMax", "ArgMin")
    assert "top-1 agreement of 0" in said and "identical" not in said


def test_bytes_of_a_picture_are_amounts():
    picture = "g (float[3,16,16] x) => (uint8[3,16,16] y) { s = Sigmoid(x) m = Mul(s, %s) y = Cast<to = 2>(m) }"
    levels = dict(white=np.float32(250), near=np.float32(252), dark=np.float32(60))
    measured(picture, "white", "near", status=0, **levels)
    measured(picture, "white", "dark", **levels)


def test_coordinates_may_move_a_little():
    places = "g (float[64] x) => (int64[64] y) { s = Sigmoid(x) m = Mul(s, %s) y = Cast<to = 7>(m) }"
    measured(places, "width", "near", status=0, width=np.float32(640), near=np.float32(645))


def test_scores_do_not_drown_beside_boxes():
    units = np.float32([640] * 4 + [1, 1])[:, None]
    head = "g (float[1,6,50] x) => (float[1,6,50] y) { s = Sigmoid(x) y = Mul(s, %s) }"
    measured(head, "units", "others", units=units, others=units * (units > 1))


@pytest.mark.parametrize("name", ["boxes", "present"])
def test_limit_on_the_logits_leaves_the_others_theirs(name):
    both = f"g (float[2,10] x) => (float[2,10] logits, float[2,10] {name}) {{ logits = Neg(x) {name} = Add(x, %s) }}"
    measured(both, "zero", "far", "--max-kl=0.001", zero=np.float32(0), far=np.float32(50))


def test_order_of_the_best_does_not_count():
    best = (
        "g (float[4,100] x) => (int64[4,20] y) { k = Constant<value_ints = [20]>() s = Add(x, %s) v, y = TopK(s, k) }"
    )
    measured(best, "none", "noise", "--min-top1=0.8", status=0, none=np.float32(0), noise=normal(100) / 10)


def test_detections_are_a_set():
    detector = """g (float[1,1,40] x) => (float[?,4] y) { s = Add(x, %s)
        picked = NonMaxSuppression(apart, s, most, overlap, zero)
        rows = Gather<axis = 1>(picked, two) y = Gather(%s, rows) }"""
    boxes = np.float32([[i, 0, i + 1, 1] for i in range(0, 400, 10)]) + 5
    weights = dict(boxes=boxes, moved=boxes + 5000, apart=boxes[None], noise=normal(40) / 10, none=np.float32(0))
    weights |= dict(most=np.int64([40]), overlap=np.float32([0.5]), zero=np.float32([0]), two=np.int64(2))
    measured(detector, ("none", "boxes"), ("noise", "boxes"), status=0, **weights)
    measured(detector, ("none", "boxes"), ("none", "moved"), **weights)


def test_noise_that_shows_on_a_later_sample_only_is_not_compared():
    policy = """g (float[4] x) => (float[4] mean, float[4] action) <float low = {-3}, float high = {3}>
        { mean = Neg(x) n = RandomNormalLike(x) a = Add(mean, n) action = Clip(a, low, high) }"""
    scales = iter([1000, 0.1, 0.1])
    given = samples(lambda: {"x": np.ones(4, np.float32) * next(scales)}, 3)
    assert "'action' is random" in onnx_opt(saved("in", policy), "--pipeline=fp16", given, "-o", "out.onnx")


def test_loud_sample_does_not_speak_for_the_others():
    scales = iter([1000, 0.01, 0.01])
    given = samples(lambda: {"x": normal(64) * next(scales)}, 3)
    measured("g (float[64] x) => (float[64] y) { y = %s(x) }", "Identity", "Round", given, "--min-top1=0")
