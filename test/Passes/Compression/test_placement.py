"""The quantizers stand where the target's profile wants them: around every node, or before the layers."""

from pathlib import Path

import agree
import numpy as np
import onnx
import pytest
from compressed import build, compress, samples, snr_of
from models import onnx_opt
from places import if_given, python_for
from runtimes import Runtime
from seeded import normal, rng

NPU = ["--pipeline=int8", "--target=qnn", "--no-check"]
WIDE = "--set=quantize.activations=uint16"
TENSORRT = ["--pipeline=int8", "--target=tensorrt"]
QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")
Types = onnx.TensorProto


def sentence():
    return {"ids": rng.integers(0, 200, (1, 8)), "mask": (np.arange(8) < rng.integers(3, 8))[None].astype(np.int64)}


def encoder(after=""):
    """One block, with its mask made as Hugging Face's exports do."""
    return build(
        f"""g (int64[1,8] ids, int64[1,8] mask) => (float[1,8,32] y)
        <float one = {{1}}, float low = {{-3e38}}, int64[1] axis = {{1}}> {{
        e = Gather(table, ids) p = Add(e, places) n = LayerNormalization(p, gain, bias)
        u = Unsqueeze(mask, axis) f = Cast<to = 1>(u) i = Sub(one, f) c = Cast<to = 9>(i) m = Where(c, low, i)
        q = MatMul(n, wq) k = MatMul(n, wk) v = MatMul(n, wv) t = Transpose<perm = [0,2,1]>(k) s = MatMul(q, t)
        masked = Add(s, m) a = Softmax(masked) o = MatMul(a, v) r = Add(o, n) h = MatMul(r, wo) l = Gelu(h)
        {after or "y = Tanh(l)"} }}""",
        20,
        table=normal(200, 32),
        places=normal(8, 32),
        gain=1 + normal(32, scale=0.2),
        bias=normal(32, scale=0.2),
        **{name: normal(32, 32, scale=0.12) for name in ("wq", "wk", "wv", "wo")},
    )


def picture():
    return {"x": normal(1, 3, 8, 8)}


@pytest.fixture
def network():
    return build(
        """g (float[1,3,8,8] x) => (float[1,32] y) {
        [stem] a = Conv<pads = [1,1,1,1]>(x, w) r = Relu(a) [inner] b = Conv<pads = [1,1,1,1]>(r, v, bias) h = Relu(b)
        [outer] c = Conv(h, u) [join] s = Add(c, r) t = Relu(s) [up] d = ConvTranspose<strides = [2,2]>(t, up, bias)
        p = GlobalAveragePool(d) f = Flatten(p) [head] y = Gemm(f, head, bias) }""",
        w=normal(32, 3, 3, 3, scale=0.2),
        v=normal(32, 32, 3, 3, scale=0.06),
        u=normal(32, 32, 1, 1, scale=0.2),
        up=normal(32, 32, 2, 2, scale=0.2),
        head=normal(32, 32, scale=0.2),
        bias=normal(32, scale=0.1),
    )


def producers(run):
    return {name: node for node in run.nodes for name in node.output}


def stored_types(run):
    return {tensor.name: tensor.data_type for tensor in run.result.graph.initializer}


def assert_all_on_integers(run):
    typed = onnx.shape_inference.infer_shapes(run.result).graph
    floats = {each.name for each in [*typed.value_info, *typed.input] if each.type.tensor_type.elem_type == Types.FLOAT}
    floats |= {name for name, kind in stored_types(run).items() if kind == Types.FLOAT}
    made = producers(run)
    for node in (node for node in run.nodes if node.op_type not in QUANTIZERS):
        assert all(name in made and made[name].op_type == "DequantizeLinear" for name in floats & set(node.input)), node
        assert all(
            each.op_type == "QuantizeLinear" for each in run.nodes if floats & set(node.output) & set(each.input)
        )
    assert not run.report["compression"]["float_nodes"] and "no node stays on the CPU" in run.said


def test_text_encoder_goes_whole_to_an_npu():
    run = compress(encoder(), *NPU, WIDE, samples(sentence, 32))
    assert_all_on_integers(run)
    assert run.snr(sentence()) > 35 and run.fates["e"] == "uint16" and run.report["patterns"]["raise-mask"] == 1
    (softmax,) = [node for node in run.nodes if node.op_type == "Softmax"]
    (after,) = [node for node in run.nodes if softmax.output[0] in node.input]
    (scale,) = [tensor for tensor in run.result.graph.initializer if tensor.name == after.input[1]]
    assert onnx.numpy_helper.to_array(scale) == 2**-16


@pytest.mark.parametrize(("flags", "least_snr"), [([], 20), ([WIDE], 38)], ids=str)
def test_convolutional_network_goes_whole_to_an_npu(network, flags, least_snr):
    run = compress(network, *NPU, *flags, samples(picture, 32))
    assert_all_on_integers(run)
    assert run.snr(picture()) > least_snr and set(run.fates.values()) == {"int8"}
    assert max(weight.max() for weight in run.constants(np.int8)) == 127


def test_weights_of_4_bits_spare_the_smallest_layers(network):
    run = compress(network, *NPU, WIDE, "--set=quantize.weights=int4", samples(picture, 32))
    assert_all_on_integers(run)
    assert run.fates["inner"] == "int4" and run.fates["stem"] == "int8" and Types.INT4 in stored_types(run).values()
    assert run.snr(picture()) > 18


@pytest.mark.parametrize("name", [if_given("qnn")])
@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_npu_runs_the_encoder_by_itself(name, weights):
    flags = ["--pipeline=int8", "--target=qnn", f"--runtime-python={python_for(name)}", WIDE]
    run = compress(encoder(), *flags, f"--set=quantize.weights={weights}", samples(sentence, 16))
    assert "runs in QNN" in run.said and "no node stays on the CPU" in run.said, run.said
    feed = sentence()
    (got,), _ = Runtime(name, python_for(name)).run(Path("out.onnx"), feed)
    assert snr_of(agree.session(run.result).run(None, feed)[0], got) > 28


@pytest.mark.parametrize(
    ("scores", "is_raised"),
    [
        ("s = MatMul(x, w) m = Add(s, mask) y = Softmax(m)", True),
        ("s = MatMul(x, w) m = Add(s, mask) t = Tanh(m) a = Softmax(m) y = Add(a, t)", False),
        ("s = MatMul(x, w) d = Abs(s) m = Mul(d, sharp) y = Softmax(m)", False),
        ("s = MatMul(x, w) m = Add(s, mask) h = Mul(m, x) y = Softmax(h)", False),
        ("s = MatMul(x, loud) m = Add(s, mask) y = Softmax(m)", False),
    ],
    ids=["a mask", "another reader", "a factor", "scaled later", "huge scores"],
)
def test_low_number_is_raised_only_if_it_is_a_mask(scores, is_raised):
    model = build(
        f"""g (float[1,2,4] x) => (float[1,2,4] y)
        <float[4] mask = {{0, 0, 0, -1e4}}, float sharp = {{-2000}}> {{ {scores} }}""",
        w=normal(4, 4),
        loud=normal(4, 4, scale=300),
    )
    flags = ["-p", "quantize", "--target=qnn", "--skip=fold-into-layer", "--no-check"]
    run = compress(model, *flags, samples(lambda: {"x": normal(1, 2, 4)}))
    assert ("raise-mask" in run.report["patterns"]) == is_raised


@pytest.mark.parametrize(
    ("after", "left", "reason"),
    [
        ("[cut] z = Floor(l) y = Add(z, l)", "Floor 'cut'", "needs the exact numbers"),
        ("[ratio] y = Div(l, divisors)", "Div 'ratio'", "no one scale fits all its divisors"),
    ],
)
def test_node_that_needs_exact_numbers_stays_in_floats_or_is_an_error(after, left, reason):
    model = encoder(after)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.geomspace(1, 1e6, 32, dtype="f"), "divisors"))
    flags = ["--pipeline=int8", WIDE, samples(sentence), "--no-check"]
    run = compress(model, *flags, "--target=qnn", "--remarks")
    assert left in run.report["compression"]["float_nodes"] and reason in run.said and "left in floats" in run.said
    said = onnx_opt("in.onnx", *flags, "--set=quantize.all-nodes=true", status=1)
    assert "these nodes cannot run on integers" in said and left in said, said


def test_all_nodes_can_be_asked_for_without_a_target(network):
    run = compress(network, "--pipeline=int8", "--set=quantize.all-nodes=true", samples(picture))
    assert run.ops["Relu"] == 0 and not run.report["compression"]["float_nodes"] and run.snr(picture()) > 22


def test_profile_of_ones_own_gives_the_placement(network):
    Path("npu.yaml").write_text("{extends: generic, quantization: {placement: layer-inputs}}")
    run = compress(network, "--pipeline=int8", "--target=npu.yaml", samples(picture))
    made = producers(run)
    assert all(
        made[node.input[0]].op_type != "Conv"
        for node in run.nodes
        if node.input[0] in made and node.op_type == "QuantizeLinear"
    )
    Path("npu.yaml").write_text("{extends: generic, quantization: {placement: everynode}}")
    assert "did you mean 'every-node'" in onnx_opt("in.onnx", "--target=npu.yaml", "--pipeline=shrink", status=1)


@pytest.mark.parametrize(("weights", "codes", "least_snr"), [("int8", Types.INT8, 28), ("fp8", Types.FLOAT8E4M3FN, 20)])
def test_tensorrt_gets_pairs_before_its_layers_and_the_rest_in_float16(network, weights, codes, least_snr):
    run = compress(network, *TENSORRT, f"--set=quantize.weights={weights}", samples(picture, 32))
    made, named = producers(run), {node.name: node for node in run.nodes}

    def quantized_operands(name):
        return [each in made and made[each].op_type == "DequantizeLinear" for each in named[name].input[:2]]

    assert all(quantized_operands(name) == [True, True] for name in ("inner", "outer", "up", "head"))
    assert quantized_operands("stem") == [False, False] and quantized_operands("join") == [False, True]
    assert run.fates["stem"] == "float16" and run.ops["Cast"] == 2
    assert set(stored_types(run).values()) == {Types.FLOAT16, codes}
    feed = picture()
    wanted, got = (agree.session(model).run(None, feed)[0] for model in (network, run.result))
    assert snr_of(wanted, got) > least_snr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target=tensorrt", WIDE], "TensorRT cannot run QuantizeLinear on uint16"),
        (["--target=tensorrt", "--set=quantize.weights=int4"], "cannot run layers on weights of 4 bits"),
        (["--target=qnn", "--set=quantize.weights=fp8"], "cannot run QuantizeLinear to float8e4m3fn"),
        (["--set=quantize.weights=fp8", WIDE], "the activations are in fp8 too"),
        (["--set=quantize.weights=fp8", "--set=quantize.all-nodes=true"], "fp8 is for layers alone"),
        (["--set=quantize.form=qoperator", WIDE], "the form qoperator has only 8-bit integers"),
        (["--set=quantize.form=weights-only", "--set=quantize.weights=int4"], "has int8 weights"),
    ],
)
def test_refusals(network, flags, message):
    onnx.save(network, "in.onnx")
    assert message in (said := onnx_opt("in.onnx", "--pipeline=int8", samples(picture, 2), *flags, status=1)), said


@pytest.mark.parametrize("kept", ["r", "h", "y"])
@pytest.mark.parametrize("target", ["onnxruntime", "qnn", "tensorrt"])
def test_kept_value_does_not_keep_the_others_from_being_quantized(network, target, kept):
    run = compress(network, "--pipeline=int8", f"--target={target}", f"--keep={kept}", samples(picture), "--no-check")
    feed = picture()
    wanted, got = (agree.session(model).run(None, feed)[0] for model in (network, run.result))
    assert run.fates["outer"] == "int8" and snr_of(wanted, got) > 20


@pytest.mark.parametrize("flags", [[], ["--set=quantize.all-nodes=true", WIDE]], ids=str)
def test_pad_with_a_computed_number_is_not_taken_for_one_with_zeros(flags):
    def padded():
        return picture() | {"fill": np.array(9, np.float32)}

    model = build(
        """g (float[1,3,8,8] x, float fill) => (float[1,8,8,8] y) <int64[8] pads = {0,0,1,1,0,0,1,1}> {
        a = Conv(x, w) r = Relu(a) p = Pad(r, pads, fill) y = Conv(p, v) }""",
        w=normal(8, 3, 1, 1) * np.geomspace(0.03, 1, 8, dtype=np.float32).reshape(8, 1, 1, 1),
        v=normal(8, 8, 3, 3),
    )
    assert compress(model, "--pipeline=int8", *flags, samples(padded)).snr(padded()) > 30


@pytest.mark.parametrize("low", ["-1e4", "-1e9"])
def test_nodes_on_a_masked_value_stay_in_floats(low):
    def masked():
        return picture() | {"keep": np.indices((8, 8)).sum(0) % 2 == 0}

    model = build(
        f"""g (float[1,3,8,8] x, bool[8,8] keep) => (float[1,8,4,4] y) <float low = {{{low}}}> {{ a = Conv(x, w)
        [hide] m = Where(keep, a, low) [pool] y = MaxPool<kernel_shape = [2,2], strides = [2,2]>(m) }}""",
        w=normal(8, 3, 1, 1),
    )
    run = compress(model, *NPU, WIDE, samples(masked))
    assert run.report["compression"]["float_nodes"] == ["Where 'hide'", "MaxPool 'pool'"] and run.snr(masked()) > 35


def test_model_that_is_quantized_already_stays_as_it_is(network):
    once = compress(network, *NPU, samples(picture))
    twice = compress(once.result, *NPU, samples(picture))
    assert twice.ops == once.ops and twice.size < 1.1


def test_model_in_float16_cannot_go_to_an_npu_as_integers():
    onnx.save(
        build("g (float16[1,64] x) => (float16[1,64] y) { y = MatMul(x, w) }", w=normal(64, 64, dtype="e")), "in.onnx"
    )
    given = samples(lambda: {"x": normal(1, 64)})
    assert "only a model in float32" in onnx_opt("in.onnx", *NPU, given, status=1)


def test_form_with_integer_operators_overrules_the_placement(network):
    flags = ["--pipeline=int8", "--target=openvino", "--set=quantize.form=qoperator", "--no-check"]
    assert compress(network, *flags, "--set=quantize.per-channel=false", samples(picture)).ops["QLinearConv"] == 3
