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


def follows(nodes, constants_at, rank=4, options=""):
    model = frozen(nodes, rank, **constants_at(8, 8))
    x = normal(1, 4, 12, 20)
    wanted = results(frozen(nodes, rank, 12, 20, **constants_at(12, 20)), x=x)["y"]
    for shape in ["1, 4, 12, 20", "1, 4, height, width"]:
        done = edit(model, f"fix-dims: {{shapes: {{x: [{shape}]}}, {options}}}", "--pipeline=shrink")
        assert_allclose(done(x=x)["y"], wanted, atol=1e-4)
    done = edit(model, f"fix-dims: {{shapes: {{x: [batch, 4, height, width]}}, {options}}}")
    assert_allclose(done(x=np.concatenate([-x, x]))["y"][1:], wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("nodes", "constants_at"),
    [
        (SHUFFLE.format("0,1,4,2,5,3"), lambda h, w: dict(a=[-1, 1, 2, 2, h, w], b=[-1, 1, 2 * h, 2 * w])),
        (f'{DOWN} y = Resize<mode="linear">(d, , , a)', lambda h, w: dict(a=[1, 8, h, w])),
        ("p = GlobalAveragePool(x) u = Resize(p, , , a) y = Concat<axis=1>(u, x)", lambda h, w: dict(a=[1, 4, h, w])),
        ("p = GlobalMaxPool(x) u = Expand(p, a) y = Concat<axis=1>(u, x)", lambda h, w: dict(a=[1, 4, h, w])),
        ("g = Reshape(x, a) n = Softmax(g) y = Reshape(n, b)", lambda h, w: dict(a=[1, 2, 2 * h * w], b=[1, 4, h, w])),
        ("y, i = TopK(x, k)", lambda h, w: dict(k=[w])),
        ("s = Shape<start=3>(x) half = Div(s, two) y = Slice(x, a, half, c)", lambda h, w: dict(two=[2], a=[0], c=[3])),
    ],
)
def test_constants_follow_the_size(nodes, constants_at):
    follows(nodes, constants_at)


@pytest.mark.parametrize(
    ("nodes", "constants_at"),
    [
        (SHUFFLE.format("0,1,3,5,2,4"), lambda h, w: dict(a=[1, 4, h // 2, 2, w // 2, 2], b=[1, 16, h // 2, w // 2])),
        (f"{DOWN} y = Resize<axes=[2,3]>(d, , , a)", lambda h, w: dict(a=[3 * h, 3 * w])),
        ("y = Slice(x, a, b, c)", lambda h, w: dict(a=[0, w - 2], b=[h - 1, w], c=[2, 3])),
        ("y = Slice(x, a, b, c)", lambda h, w: dict(a=[1, 0], b=[h - 1, w], c=[2, 3])),
        ("i = ArgMax<axis=3>(x) m = Div(i, a) y = Cast<to=1>(m)", lambda h, w: dict(a=w)),
        ("s = ReduceSum(x, a) y = Div(s, b)", lambda h, w: dict(a=[2, 3], b=np.float32(h * w))),
        ("s = ReduceSum(x, a) y = Mul(b, s)", lambda h, w: dict(a=[2], b=np.float32(1 / (h - 1)))),
        ("s = ReduceSum(x, a) n = Cast<to=1>(b) y = Div(s, n)", lambda h, w: dict(a=[1, 2, 3], b=4 * h * w)),
        ("s = Div(x, b) y = ReduceSum(s, a)", lambda h, w: dict(a=[2, 3], b=np.float32(h * w))),
        ("i = ArgMax<axis=3>(x) m = Sub(a, i) y = Cast<to=1>(m)", lambda h, w: dict(a=w - 1)),
        ("m = ReduceMean(x, a) y = Expand(m, b)", lambda h, w: dict(a=[3], b=[1, 4, h, w])),
    ],
)
def test_constant_that_may_be_a_coincidence_follows_on_request(nodes, constants_at):
    refuses(frozen(nodes, **constants_at(8, 8)), ANY, "fix-dims.follow=")
    follows(nodes, constants_at, options="follow: ['*']")


def test_flip_follows_the_size():
    follows("y = Slice(x, a, b, c, d)", lambda h, w: dict(a=[w - 1], b=[-w - 1], c=[3], d=[-1]))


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
            "whether its bound 5 came from the old length 8",
        ),
        ("y = Gather<axis=2>(x, a)", lambda: dict(a=[0, 7]), "the constant 'a' = [0, 7] came from the old size"),
        ("y = CenterCropPad<axes=[2,3]>(x, a)", lambda: dict(a=[8, 8]), "the constant 'a' = [8, 8] came from"),
        ("y = GatherElements<axis=1>(x, a)", lambda: dict(a=np.zeros((1, 1, 8, 8), np.int64)), "'a'"),
        ("s = ReduceLogSumExp(x) y = Sub(s, a)", lambda: dict(a=np.float32(np.log(256))), "'a'"),
        ("p = GlobalMaxPool(x) y = Resize(p, , a)", lambda: dict(a=np.float32([1, 1, 8, 8])), "'a'"),
        ("y = ConvTranspose<output_shape=[9,9]>(x, up)", lambda: dict(up=normal(4, 1, 2, 2)), "output_shape"),
    ],
)
def test_what_cannot_follow_is_named(nodes, make_constants, words, step):
    constants = make_constants()
    refuses(frozen(nodes, 2 if "fc" in constants else 4, **constants), step, words)


@pytest.mark.parametrize("size", [4, 5])
def test_resize_to_the_size_that_the_layers_need_stays(size):
    model = frozen("r = Resize(x, , , a) y = Add(r, c)", a=[1, 4, size, size], c=normal(size, size))
    done = edit(model, ANY)
    assert done(x=normal(1, 4, 9, 7))["y"].shape == (1, 4, size, size)


def test_all_dims_can_be_freed_at_once():
    done = edit(frozen(f"{DOWN} y = Relu(d)"), "fix-dims: {shapes: {x: [n, c, h, w]}}")
    assert done.ports[0] == "x: FLOAT, nxcxhxw"


def test_map_of_1_by_1_does_not_show_where_its_lengths_went_unless_the_target_leaves_one_open():
    tiny = "t = Transpose<perm=[0,2,3,1]>(x) y = Reshape(t, a)"
    assert edit(frozen(tiny, 3, 1, 1, a=[1, -1, 2]), ANY)(x=normal(1, 4, 2, 3))["y"].shape == (1, 12, 2)
    refuses(frozen(tiny, 3, 1, 1, a=[1, 2, 2]), ANY, "it is not known which of its lengths grow")


@pytest.mark.parametrize(
    ("window", "followed", "kept"),
    [
        ("kernel_shape=[4,4], strides=[4,4]", (2, 2), (4, 6)),
        ("kernel_shape=[8,8]", (1, 1), (9, 17)),
        ("kernel_shape=[8,1]", (1, 24), (9, 24)),
    ],
)
def test_pool_that_may_grow_with_its_map_is_read_as_the_user_says(window, followed, kept):
    model, x = frozen(f"y = AveragePool<{window}>(x)"), normal(1, 4, 16, 24)
    refuses(model, ANY, "whether its window is meant to grow")
    cells = x.reshape(1, 4, followed[0], 16 // followed[0], followed[1], -1).mean((3, 5))
    assert_allclose(edit(model, ANY, "--set=fix-dims.follow=[y]")(x=x)["y"], cells, atol=1e-5)
    assert edit(model, ANY, "--set=fix-dims.keep=[y]")(x=x)["y"].shape[2:] == kept


def test_pool_like_an_earlier_one_keeps_its_window():
    halve = "MaxPool<kernel_shape=[2,2], strides=[2,2]>"
    follows(f"p = {halve}(x) q = {halve}(p) y = {halve}(q)", lambda h, w: {})


def test_constant_without_a_repair_can_only_be_kept():
    model = frozen("y = Gather<axis=2>(x, a)", a=[0, 7])
    refuses(model, ANY, "cannot follow", "--set=fix-dims.follow=[y]")
    assert edit(model, ANY, "--set=fix-dims.keep=[y]")(x=normal(1, 4, 12, 3))["y"].shape == (1, 4, 2, 3)
