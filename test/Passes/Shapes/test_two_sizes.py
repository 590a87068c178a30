"""Each generated model is made at two sizes. The repair of one must give what the other gives, or be refused."""

import random
import re

import numpy as np
import pytest
from compressed import build
from edited import results
from numpy.testing import assert_allclose
from server import Refused, Server

HALVE = "kernel_shape=[2,2], strides=[2,2]"
# From x of [1,4,h,w] to y: the nodes, their constants, and the height and width of y. Many come in pairs that are
# the same at one size, and differ at another.
BLOCKS = [
    lambda h, w: (f"y = MaxPool<{HALVE}>(x)", {}, h // 2, w // 2),
    lambda h, w: (f"y = AveragePool<{HALVE}>(x)", {}, h // 2, w // 2),
    lambda h, w: (f"y = AveragePool<kernel_shape=[{h // 4},{w // 4}], strides=[{h // 4},{w // 4}]>(x)", {}, 4, 4),
    lambda h, w: (f"t = AveragePool<kernel_shape=[{h},{w}]>(x) y = Mul(x, t)", {}, h, w),
    lambda h, w: ("y = Resize(x, , , a)", dict(a=[1, 4, 2 * h, 2 * w]), 2 * h, 2 * w),
    lambda h, w: ("y = Resize(x, , , a)", dict(a=[1, 4, 24, 24]), 24, 24),
    lambda h, w: ("t = Reshape(x, a) u = Softmax(t) y = Reshape(u, b)", dict(a=[1, 4, h * w], b=[1, 4, h, w]), h, w),
    lambda h, w: (
        "t = Reshape(x, a) u = Softmax<axis=2>(t) y = Reshape(u, b)",
        dict(a=[1, 4, h // 2, 2, w], b=[1, 4, h, w]),
        h,
        w,
    ),
    lambda h, w: (
        "t = Reshape(x, a) u = Softmax<axis=2>(t) y = Reshape(u, b)",
        dict(a=[1, 4, 4, h // 4, w], b=[1, 4, h, w]),
        h,
        w,
    ),
    lambda h, w: ("t = ReduceSum(x, a) u = Div(t, b) y = Sub(x, u)", dict(a=[2, 3], b=np.float32(h * w)), h, w),
    lambda h, w: ("t = ReduceMax(x, a) u = Expand(t, b) y = Sub(x, u)", dict(a=[3], b=[1, 4, h, w]), h, w),
    lambda h, w: ("y = Slice(x, a, b, c, d)", dict(a=[w - 1], b=[-w - 1], c=[3], d=[-1]), h, w),
    lambda h, w: ("t = Pad(x, d) y = Slice(t, a, b, c)", dict(a=[2], b=[h + 2], c=[2], d=[0, 0, 2, 0] * 2), h, w),
    lambda h, w: ("t = Pad(x, b) y = CenterCropPad<axes=[2,3]>(t, a)", dict(a=[h, w], b=[0, 0, 1, 1] * 2), h, w),
    lambda h, w: ("y = Gather<axis=3>(x, a)", dict(a=np.roll(np.arange(w), 1)), h, w),
]


def made_at(blocks, height, width):
    text, constants, source = "", {}, f"float[1,4,{height},{width}] v0"
    for index, block in enumerate(blocks):
        nodes, own, height, width = block(height, width)
        names = {"x": f"v{index}", "y": f"v{index + 1}"} | {name: f"{name}{index}" for name in "abcdtu"}
        text += " " + re.sub(r"\b[abcdtuxy]\b", lambda found, names=names: names[found[0]], nodes)
        constants |= {names[name]: np.array(value) for name, value in own.items()}
    return build(f"g ({source}) => (float[?,?,?,?] v{len(blocks)}) {{ {text} }}", **constants)


@pytest.mark.parametrize("first", [0, 100])
def test_repair_of_one_size_gives_the_export_at_another(first, tmp_path):
    server, repaired = Server(tmp_path / "model.onnx"), 0
    for seed in range(first, first + 100):
        rng = random.Random(seed)
        blocks = rng.choices(BLOCKS, k=rng.randint(1, 3))
        old, new = rng.choice([(16, 16), (16, 32), (32, 16)]), rng.choice([(48, 64), (64, 48)])
        dims = rng.choice([new, ("height", "width")])
        x = np.random.default_rng(seed).standard_normal((1, 4, *new)).astype(np.float32)
        try:
            result, _ = server.optimize(made_at(blocks, *old), f"fix-dims: {{shapes: {{v0: {[1, 4, *dims]}}}}}")
        except Refused:
            continue
        repaired += 1
        (wanted,), (got,) = results(made_at(blocks, *new), v0=x).values(), results(result, v0=x).values()
        assert_allclose(got, wanted, atol=1e-4, err_msg=f"seed {seed}", strict=True)
    server.close()
    assert repaired >= 10
