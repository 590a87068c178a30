"""Activations whose channels differ widely: evened out through any activation, or given more than 8 bits."""

import collections

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from compressed import build, compress, samples
from models import onnx_opt, reported
from seeded import normal

RUNTIME = "--target=onnxruntime"
NO_MIXING = "--set=quantize.mixed-precision=false"
ACTIVATIONS = {
    "HardSwish": "b = HardSwish(a)",
    "SiLU": "s = Sigmoid(a) b = Mul(a, s)",
    "Gelu": "b = Gelu(a)",
    "Relu6": "b = Clip(a, zero, six)",
    "PRelu": "b = PRelu(a, slope)",
}


def picture():
    return {"x": normal(1, 8, 12, 12)}


def stem(activation, outputs="", loudest=12):
    """As after the first layer of a network for phones, the channels differ 400-fold."""
    gain = np.geomspace(loudest / 400, loudest, 16, dtype=np.float32).reshape(16, 1, 1, 1)
    return build(
        f"""g (float[1,8,12,12] x) => (float[1,8,12,12] y{outputs})
        <float zero = {{0}}, float six = {{6}}, float[1] slope = {{0.1}}> {{
        [first] a = Conv<pads = [1,1,1,1]>(x, w) {activation}
        [depthwise] c = Conv<group = 16, pads = [1,1,1,1]>(b, dw) d = Relu(c) [last] y = Conv(d, pw) }}""",
        20,
        w=normal(16, 8, 3, 3, scale=0.12) * gain,
        dw=normal(16, 1, 3, 3, scale=0.3) / gain,
        pw=normal(8, 16, 1, 1, scale=0.3),
    )


def wide_activations(run):
    return {each["name"]: each["type"] for each in run.report["compression"]["wide_activations"]}


def kernels_of(run):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    ort.InferenceSession(run.result.SerializeToString(), options)
    return collections.Counter(node.op_type for node in onnx.load("fused.onnx").graph.node)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_channels_are_evened_out_through_any_activation(activation):
    model, flags = (
        stem(ACTIVATIONS[activation], loudest=3),
        ["--pipeline=int8", RUNTIME, samples(picture, 32), NO_MIXING],
    )
    evened = compress(model, *flags)
    plain = compress(model, *flags, "--skip=equalize-channels", "--no-check")
    feed = picture()
    assert evened.snr(feed) > max(22, plain.snr(feed) + 8)
    assert kernels_of(evened)["QLinearConv"] == 3


@pytest.mark.parametrize("activation", ["HardSwish", "SiLU"])
def test_gates_between_convolutions_run_on_integer_kernels(activation):
    excited = f"""{ACTIVATIONS[activation].replace("b =", "h =")}
        m = ReduceMean(h, pixels) e = Conv(m, excite) k = HardSigmoid(e) b = Mul(h, k)"""
    model = stem(excited)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name)
        for name, array in {"pixels": np.array([2, 3]), "excite": normal(16, 16, 1, 1, scale=0.1)}.items()
    )
    run = compress(model, "--pipeline=int8", RUNTIME, samples(picture, 32), NO_MIXING)
    on_floats = {name for name in kernels_of(run) if not name.startswith("QLinear")}
    assert on_floats == {"QuantizeLinear", "DequantizeLinear"} and run.snr(picture()) > 22


def test_even_channels_get_no_explicit_scale():
    model = build(
        "g (float[1,8,12,12] x) => (float[1,8,12,12] y) { a = Conv(x, w) s = Sigmoid(a) b = Mul(a, s) y = Conv(b, v) }",
        w=normal(8, 8, 1, 1, scale=0.3),
        v=normal(8, 8, 1, 1, scale=0.3),
    )
    run = compress(model, "--pipeline=int8", RUNTIME, samples(picture))
    assert run.ops["Mul"] == 1 and not wide_activations(run)


@pytest.mark.parametrize(
    ("activation", "outputs"),
    [
        ("b = HardSwish(a)", ", float[1,16,12,12] b"),
        ("h = HardSwish(a) b = Add(h, a)", ""),
        ("b = Mul(a, a)", ""),
        ("b = Softmax<axis = 1>(a)", ""),
    ],
)
def test_channels_stay_uneven_where_the_factors_could_not_be_undone(activation, outputs):
    model = stem(activation, outputs)
    model.graph.node[-2].op_type = "Elu"
    run = compress(model, "--pipeline=int8", samples(picture), NO_MIXING, "--no-check")
    assert "equalize-channels" not in run.report["patterns"]


@pytest.fixture
def ruinous():
    """No scale gets through the Add."""
    return stem("h = HardSwish(a) b = Add(h, a)")


def test_activation_that_would_ruin_the_model_stays_in_floats_and_is_named(ruinous):
    flags = ["--pipeline=int8", RUNTIME, samples(picture, 32)]
    run = compress(ruinous, *flags)
    assert wide_activations(run) == {"a": "float32"} and "1 activation in float32" in run.said and "'a'" in run.said
    assert run.fates == {"first": "w8/channel", "depthwise": "w8/channel", "last": "int8"}
    assert run.snr(picture()) > 28 > 15 > compress(ruinous, *flags, NO_MIXING, "--no-check").snr(picture())


def test_on_an_npu_it_gets_16_bits(ruinous):
    run = compress(ruinous, "--pipeline=int8", "--target=qnn", samples(picture, 32), "--no-check")
    assert wide_activations(run) == {"a": "uint16"} and not run.report["compression"]["float_nodes"]
    assert run.constants(np.uint16) and run.constants(np.uint8) and run.snr(picture()) > 28


def test_model_that_gives_only_labels_is_judged_by_those(ruinous):
    ruinous.graph.node.append(onnx.helper.make_node("ArgMax", ["y"], ["label"], axis=1))
    ruinous.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info("label", onnx.TensorProto.INT64, [1, 1, 12, 12])
    )
    assert "a" in wide_activations(compress(ruinous, "--pipeline=int8", samples(picture, 32), "--no-check"))


def test_range_spends_no_codes_on_what_the_activation_cuts_off():
    """One channel lies far below the bend of its HardSwish."""
    model = build(
        "g (float[1,8,12,12] x) => (float[1,8,12,12] y) { a = Conv(x, w, b) y = HardSwish(a) }",
        w=normal(8, 8, 1, 1, scale=0.3),
        b=np.float32([-500, 0, 0, 0, 0, 0, 0, 0]),
    )
    assert compress(model, "--pipeline=int8", samples(picture), NO_MIXING).snr(picture()) > 28


def test_taps_of_a_depthwise_filter_make_up_for_each_other():
    def smooth():
        return {"x": normal(4, 64, 1, 1) + normal(4, 64, 10, 10, scale=0.05)}

    model = build(
        "g (float[4,64,10,10] x) => (float[4,64,6,6] y) { y = Conv<group = 64>(x, w) }", w=normal(64, 1, 5, 5)
    )
    with_samples, without = (compress(model, "--pipeline=w8", *flags) for flags in ([samples(smooth)], []))
    assert with_samples.snr(smooth()) > without.snr(smooth()) + 6


def test_values_that_were_evened_out_are_not_compared_with_the_original():
    onnx.save(stem(ACTIVATIONS["SiLU"]), "in.onnx")
    report, _ = reported("in.onnx", "--pipeline=int8", samples(picture), "--check", "--min-snr=60", status=2)
    losses = report["check"]["losses"]
    assert losses and all(each["snr_db"] > 15 for each in losses), losses


def test_saved_choices_of_a_search_on_convolutions_give_the_same_file():
    flags = ["--pipeline=compress", samples(picture, 32), "--min-snr=20", "--set=compress.formats=[int8]"]
    gain = np.geomspace(0.03, 12, 128, dtype=np.float32).reshape(128, 1, 1, 1)
    wide = build(
        """g (float[1,8,12,12] x) => (float[1,128,6,6] y) { a = Conv(x, w) r = Relu(a) b = Conv(r, v)
        h = HardSwish(b) y = Conv<group = 128>(h, u) }""",
        w=normal(32, 8, 3, 3, scale=0.1),
        v=normal(128, 32, 3, 3, scale=0.05) * gain,
        u=normal(128, 1, 3, 3) / gain,
    )
    run = compress(wide, *flags, "--save-pipeline=chosen.yaml")
    onnx_opt("in.onnx", "--pipeline=chosen.yaml", "-o", "again.onnx")
    assert wide_activations(run) and onnx.load("again.onnx") == run.result


def test_random_model_is_not_taken_for_a_ruined_one():
    model = stem("h = Relu(a) n = RandomNormalLike(h) b = Add(h, n)")
    run = compress(model, "--pipeline=int8", samples(picture), "--no-check")
    assert "the model is random" in run.said and set(run.fates.values()) == {"int8"}


def test_tiny_probabilities_are_not_cut_off():
    model = build(
        "g (float[1,8,12,12] x) => (float[1,8,12,12] y) { a = Conv(x, w, b) y = Sigmoid(a) }",
        w=normal(8, 8, 1, 1, scale=0.1),
        b=np.full(8, -10, np.float32),
    )
    assert compress(model, "--pipeline=int8", samples(picture), NO_MIXING).snr(picture()) > 30


def test_channels_of_16_bits_are_evened_out_if_an_npu_would_lose_the_quiet_ones():
    model = stem(ACTIVATIONS["HardSwish"])
    flags = ["--pipeline=int8", "--target=qnn", "--set=quantize.activations=uint16", samples(picture), "--no-check"]
    run = compress(model, *flags)
    assert run.ops["HardSwish"] == 0 and run.ops["HardSigmoid"] == 1 and run.snr(picture()) > 38
