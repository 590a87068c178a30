"""Each alternative computes what its site does, on seeded layers with all their attributes and with dynamic lengths."""

import random

import agree
import numpy as np
import onnx
import pytest
from compressed import build
from models import onnx_opt
from seeded import normal
from server import Server

WINOGRAD = [f"winograd-{tile}{kind}" for tile in (2, 4, 6) for kind in ("", "-by-point")]
COUNT = 40


@pytest.fixture
def server(tmp_path):
    own = Server(tmp_path / "model.onnx")
    yield own
    own.close()


def image_layer(chance, op_type, channels, kernels):
    """The model, and some inputs of other sizes."""
    axes = chance.choice([1, 2, 2])

    def each(*options):
        return [chance.choice(options) for _ in range(axes)]

    kernel, is_winograd = each(*kernels), channels > 8
    attributes = {
        "kernel_shape": kernel,
        "pads": [chance.randrange(size) for size in kernel * 2],
        "strides": each(1) if is_winograd else each(1, 2, 3),
        "dilations": each(1, 1, 1, 2, 3) if op_type == "Conv" else each(1),
    }
    weights = {}
    if op_type != "MaxPool":
        pair = (channels + 1, channels) if op_type == "Conv" else (channels, channels + 1)
        weights = {"w": normal(*pair, *kernel, scale=0.1)} | (
            {"b": normal(channels + 1)} if chance.random() < 0.7 else {}
        )
    if op_type == "ConvTranspose":
        attributes["output_padding"] = [chance.randrange(stride) for stride in attributes["strides"]]
    shapes = [(batch, channels, *each(*range(20, 60 if axes == 1 else 30))) for batch in (2, 1, 3)]
    is_static = chance.random() < 0.4
    dims = shapes[0] if is_static else ["N", channels, *"HW"[:axes]]
    node = (
        f"{op_type}<{', '.join(f'{name}={value}' for name, value in attributes.items())}>({', '.join(['x', *weights])})"
    )
    graph = f"g (float[{','.join(map(str, dims))}] x) => (float[{','.join('?' * len(dims))}] y) {{ y = {node} }}"
    return build(graph, chance.choice([12, 13, 18, 22]), **weights), shapes[: 1 if is_static else None]


def assert_same(model, result, feeds):
    before, after = agree.session(model), agree.session(result, optimizes=True)
    for feed in feeds:
        wanted, got = before.run(None, feed)[0], after.run(None, feed)[0]
        np.testing.assert_allclose(got, wanted, atol=1e-4 * np.abs(wanted).max(), strict=True)


@pytest.mark.parametrize(
    ("name", "op_type", "channels"),
    [
        *((name, "Conv", 96 if "point" in name else 16) for name in WINOGRAD),
        ("conv-by-matmul", "Conv", 3),
        ("conv-over-image", "Conv", 3),
        ("conv-transpose-by-shuffle", "ConvTranspose", 3),
        ("pool-by-rows", "MaxPool", 3),
    ],
)
def test_form_of_an_image_layer(name, op_type, channels, server):
    fired, kernels = 0, (3, 6, 7) if name == "winograd-2" else (1, 2, 3, 3, 3, 5)
    for seed in range(COUNT // 2 if channels > 16 else COUNT):
        model, shapes = image_layer(random.Random(f"{name} {seed}"), op_type, channels, kernels)
        result, rewrites = server.optimize(model, f"simplify: {{patterns: {name}}}")
        fired += name in rewrites
        assert_same(model, result, [{"x": normal(*shape)} for shape in shapes])
    assert fired >= COUNT // 5


def test_pool_of_an_image_that_is_smaller_than_its_window(server):
    model = build("g (float[N,3,H,W] x) => (y) { y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) }")
    assert_same(model, server.optimize(model, "simplify: {patterns: pool-by-rows}")[0], [{"x": normal(1, 3, 1, 1)}])


def test_resize_by_rows(server):
    graph = """g (float[N,3,H,W] x) => (float[N,3,?,?] y) <float[4] scales = {1, 1, 2, 3}> {
        y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, "", scales) }"""
    result, rewrites = server.optimize(build(graph), "simplify: {patterns: resize-by-rows}")
    assert rewrites
    assert_same(build(graph), result, [{"x": normal(2, 3, 5, 4)}, {"x": normal(1, 3, 1, 7)}])


@pytest.mark.parametrize("parts", ["big", "big, skip", "skip, big", "big, big"])
@pytest.mark.parametrize(
    ("kernel", "pads"), [((3, 3), [1, 1, 1, 1]), ((1, 1), [0] * 4), ((2, 5), [0, 3, 1, 2]), ((1, 3), [1] * 4)]
)
def test_conv_before_resize(parts, kernel, pads, server):
    graph = f"""g (float[N,3,H,W] x, float[N,3,?,?] skip) => (float[N,4,?,?] y) <float[4] scales = {{1, 1, 2, 3}}> {{
        big = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, "", scales)
        all = Concat<axis=1>({parts}) y = Conv<pads={pads}>(all, w, b) }}"""
    model = build(graph, w=normal(4, 3 * len(parts.split()), *kernel), b=normal(4))
    result, rewrites = server.optimize(model, "simplify: {patterns: conv-before-resize}")
    assert bool(rewrites) == (pads[0] < kernel[0])
    assert_same(model, result, [{"x": normal(2, 3, 5, 4), "skip": normal(2, 3, 10, 12)}])


def attention(mask, opset):
    heads = " ".join(
        f"{x}0 = MatMul(x, w{x}) {x}1 = Reshape({x}0, apart) {x} = Transpose<perm={perm}>({x}1)"
        for x, perm in [("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3])]
    )
    graph = f"""g (float[N,L,24] x) => (float[N,3,L,8] y) <int64[4] apart = {{0, 0, 3, 8}}, int64[1] last = {{-1}}> {{
        {heads} raw = MatMul(q, k) keys = ReduceMax(k, second) rows = ReduceMax(q, last)
        scores = {mask} shares = Softmax(scores) y = MatMul(shares, v) }}"""
    return build(graph, opset, second=np.array([2]), **{f"w{x}": normal(24, 24, scale=0.2) for x in "qkv"})


@pytest.mark.parametrize("mask", ["Identity(raw)", "Add(raw, keys)", "Add(raw, rows)"])
@pytest.mark.parametrize(
    "name", ["attention-in-one-node", "attention-in-vendor-node", "attention-by-heads", "attention-in-tiles"]
)
def test_form_of_attention_and_back(name, mask, server):
    model, feeds = attention(mask, 23), [{"x": normal(2, length, 24)} for length in (1, 3, 9)]
    result, rewrites = server.optimize(model, f"include: shrink, simplify: {{patterns: {name}}}", "onnxruntime")
    assert name in rewrites
    assert_same(model, result, feeds)
    again, rewrites = server.optimize(result, "simplify: {patterns: attention-spelt-out}")
    assert bool(rewrites) == ("node" in name)
    assert_same(model, again, feeds)


@pytest.mark.parametrize(
    ("name", "element", "node", "reason"),
    [
        ("winograd-4", "float16", "Conv(x, w)", "16 bits are too few"),
        ("winograd-4", "float", 'Conv<auto_pad="SAME_UPPER">(x, w)', "its padding depends on the lengths"),
        ("winograd-4", "float", "Conv<strides=[2,1]>(x, w)", ""),
        (
            "conv-transpose-by-shuffle",
            "float",
            "ConvTranspose<strides=[3,3], output_padding=[1,1]>(x, w)",
            "its output is longer",
        ),
        ("conv-transpose-by-shuffle", "float", "ConvTranspose<dilations=[2,2]>(x, w)", ""),
        (
            "pool-by-rows",
            "float",
            "MaxPool<kernel_shape=[2,2], dilations=[2,2], pads=[1,1,1,1]>(x)",
            "a window may miss",
        ),
        ("pool-by-rows", "float", "MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)", "its padding depends"),
        (
            "resize-by-rows",
            "float",
            'Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, "", s)',
            "",
        ),
        ("resize-by-rows", "float", 'Resize<mode="linear">(x, "", s)', ""),
    ],
)
def test_form_declines(name, element, node, reason):
    graph = f"g ({element}[1,16,40,40] x) => (y) <float[4] s = {{1, 1, 1.5, 2}}> {{ y = {node} }}"
    onnx.save(build(graph, w=normal(16, 16, 3, 3).astype("f" if element == "float" else "e")), "in.onnx")
    assert reason in onnx_opt("in.onnx", "-p", f"simplify: {{patterns: {name}}}", "--remarks", "-o", "out.onnx")
    assert len(onnx.load("out.onnx").graph.node) == 1
