"""A model that was frozen at one size must give at another what an export at that size gives."""

import numpy as np
import pytest
from compressed import build
from edited import edit, refuses, results
from numpy.testing import assert_allclose
from seeded import normal

ANY = "fix-dims: {shapes: {x: [1, 4, height, width]}}"
DOWN = "d = Conv<strides=[2,2]>(x, down)"
SHUFFLE = "r = Reshape(x, a) t = Transpose<perm=[{}]>(r) y = Reshape(t, b)"


def frozen(nodes, rank=4, height=8, width=8, **constants):
    """The weights are the same at each size."""
    rng = np.random.default_rng(1)
    shapes = {"down": (8, 4, 2, 2), "mix": (8, 8), "token": (1, 1, 8)}
    weights = {name: rng.standard_normal(shape).astype(np.float32) for name, shape in shapes.items()}
    arrays = {name: np.array(value) for name, value in constants.items()}
    graph = f"g (float[1,4,{height},{width}] x) => (float[{','.join('?' * rank)}] y) {{ {nodes} }}"
    return build(graph, **weights, **arrays)


def follows(nodes, constants_at, rank=4):
    model = frozen(nodes, rank, **constants_at(8, 8))
    x = normal(1, 4, 12, 20)
    wanted = results(frozen(nodes, rank, 12, 20, **constants_at(12, 20)), x=x)["y"]
    for shape in ["1, 4, 12, 20", "1, 4, height, width"]:
        done = edit(model, f"fix-dims: {{shapes: {{x: [{shape}]}}}}", "--pipeline=shrink")
        assert_allclose(done(x=x)["y"], wanted, atol=1e-4)
    done = edit(model, "fix-dims: {shapes: {x: [batch, 4, height, width]}}")
    assert_allclose(done(x=np.concatenate([-x, x]))["y"][1:], wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("nodes", "constants_at"),
    [
        (SHUFFLE.format("0,1,4,2,5,3"), lambda h, w: dict(a=[-1, 1, 2, 2, h, w], b=[-1, 1, 2 * h, 2 * w])),
        (SHUFFLE.format("0,1,3,5,2,4"), lambda h, w: dict(a=[1, 4, h // 2, 2, w // 2, 2], b=[1, 16, h // 2, w // 2])),
        (f'{DOWN} y = Resize<mode="linear">(d, , , a)', lambda h, w: dict(a=[1, 8, h, w])),
        (f"{DOWN} y = Resize<axes=[2,3]>(d, , , a)", lambda h, w: dict(a=[3 * h, 3 * w])),
        ("p = GlobalAveragePool(x) u = Resize(p, , , a) y = Concat<axis=1>(u, x)", lambda h, w: dict(a=[1, 4, h, w])),
        ("p = GlobalMaxPool(x) u = Expand(p, a) y = Concat<axis=1>(u, x)", lambda h, w: dict(a=[1, 4, h, w])),
        ("g = Reshape(x, a) n = Softmax(g) y = Reshape(n, b)", lambda h, w: dict(a=[1, 2, 2 * h * w], b=[1, 4, h, w])),
        ("y, i = TopK(x, k)", lambda h, w: dict(k=[w])),
        ("y = Slice(x, a, b, c)", lambda h, w: dict(a=[0, w - 2], b=[h - 1, w], c=[2, 3])),
        ("s = Shape<start=3>(x) half = Div(s, two) y = Slice(x, a, half, c)", lambda h, w: dict(two=[2], a=[0], c=[3])),
        ("y = Slice(x, a, b, c)", lambda h, w: dict(a=[1, 0], b=[h - 1, w], c=[2, 3])),
    ],
)
def test_constants_follow_the_size(nodes, constants_at):
    follows(nodes, constants_at)


def test_tokens_follow_column_by_column_with_a_class_token_that_is_cut_off_again():
    follows(
        f"""{DOWN} c = Transpose<perm=[0,3,2,1]>(d) f = Reshape(c, a) all = Concat<axis=1>(token, f)
        m = MatMul(all, mix) s = Slice(m, one, end, one) y = Reshape(s, b)""",
        lambda h, w: dict(a=[1, h * w // 4, 8], one=[1], end=[h * w // 4 + 1], b=[1, w // 2, h // 2, 8]),
    )


def test_branches_follow_the_size():
    follows(
        """y = If(go) <then_branch = t () => (float[?,?,?] p) { p = Reshape(x, a) },
                       else_branch = e () => (float[?,?,?] q) { n = Neg(x) q = Reshape(n, a) }>""",
        lambda h, w: dict(go=True, a=[1, 4, h * w]),
        rank=3,
    )


def test_pool_over_the_whole_map_becomes_global():
    pooled = frozen(f"{DOWN} p = AveragePool<kernel_shape=[4,4]>(d) f = Reshape(p, a) y = MatMul(f, mix)", 2, a=[1, 8])
    assert "GlobalAveragePool" in edit(pooled, ANY).ops


@pytest.mark.parametrize("step", [ANY, "fix-dims: {shapes: {x: [1, 4, 12, 20]}}"], ids=["any size", "one size"])
@pytest.mark.parametrize(
    ("nodes", "make_constants", "words"),
    [
        (
            "y = Add(x, positions)",
            lambda: dict(positions=normal(1, 4, 8, 8)),
            "the constant 'positions', float[1,4,8,8], cannot follow",
        ),
        (
            "f = Flatten(x) y = MatMul(f, fc)",
            lambda: dict(fc=normal(256, 2)),
            "the constant 'fc', float[256,2], cannot follow",
        ),
        (
            "y = Concat<axis=1>(x, ones)",
            lambda: dict(ones=normal(1, 1, 8, 8)),
            "the constant 'ones', float[1,1,8,8], cannot follow",
        ),
        (
            "y = Reshape(x, a)",
            lambda: dict(a=[8, 4, 1, 8]),
            "the constant 'a' = [8, 4, 1, 8] of Reshape 'y' cannot follow",
        ),
        (
            "y = Slice(x, a, b, c)",
            lambda: dict(a=[0], b=[5], c=[2]),
            "the constant 'b' = [5] of Slice 'y' cannot follow",
        ),
        ("y = Gather<axis=2>(x, a)", lambda: dict(a=[0, 7]), "the constant 'a' = [0, 7] of Gather 'y' cannot follow"),
        ("y = ConvTranspose<output_shape=[9,9]>(x, up)", lambda: dict(up=normal(4, 1, 2, 2)), "output_shape"),
    ],
)
def test_what_cannot_follow_is_named(nodes, make_constants, words, step):
    constants = make_constants()
    refuses(frozen(nodes, 2 if "fc" in constants else 4, **constants), step, words)


@pytest.mark.parametrize(
    ("size", "words"), [(4, "the sizes inside the model stay as they are"), (5, "keeps the sizes")]
)
def test_resize_to_the_size_that_the_layers_need_stays(size, words):
    model = frozen("r = Resize(x, , , a) y = Add(r, c)", a=[1, 4, size, size], c=normal(size, size))
    done = edit(model, ANY)
    assert words in done.said and done(x=normal(1, 4, 9, 7))["y"].shape == (1, 4, size, size)


def test_all_dims_can_be_freed_at_once():
    done = edit(frozen(f"{DOWN} y = Relu(d)"), "fix-dims: {shapes: {x: [n, c, h, w]}}")
    assert done.ports[0] == "x: FLOAT, nxcxhxw"


def test_map_of_1_by_1_does_not_show_where_its_lengths_went_unless_the_target_leaves_one_open():
    tiny = "t = Transpose<perm=[0,2,3,1]>(x) y = Reshape(t, a)"
    assert edit(frozen(tiny, 3, 1, 1, a=[1, -1, 2]), ANY)(x=normal(1, 4, 2, 3))["y"].shape == (1, 12, 2)
    refuses(frozen(tiny, 3, 1, 1, a=[1, 2, 2]), ANY, "it is not known which of its lengths grow")


def test_pool_that_may_have_been_adaptive_is_pointed_out():
    assert "adaptive pool" in edit(frozen("y = AveragePool<kernel_shape=[4,4], strides=[4,4]>(x)"), ANY).said


def test_number_that_may_be_an_old_length_is_pointed_out():
    assert "may be an old length" in edit(frozen("i = ArgMax(x) m = Mod(i, a) y = Cast<to=1>(m)", a=8), ANY).said
