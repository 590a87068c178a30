"""Every kind of weight in every format, for ONNX Runtime and in standard operators: small, and close to the
original."""

import numpy as np
import pytest
from compressed import build, compress, samples
from seeded import normal, rng

TARGETS = [[], ["--target=onnxruntime"]]
# The most bytes for each of float32, and the least signal-to-noise ratio.
FORMATS = {"w4": (0.23, 14), "w8": (0.33, 34), "dynamic-int8": (0.33, 28), "int8": (0.33, 22)}
TIED = "a head that is a copy of its table"


def weight(*shape, dtype=np.float32):
    return normal(*shape, scale=0.1, dtype=dtype)


def floats(*shape, dtype=np.float32):
    return lambda: {"x": normal(*shape, dtype=dtype)}


def ids():
    return {"ids": rng.integers(-300, 300, (2, 9))}


def products():
    return build(
        """g (float[B,T,128] x) => (float[B,T,70] y) { a = MatMul(x, w) b = MatMul(x, v) c = Mul(a, b)
        y = MatMul(c, u) }""",
        w=weight(128, 96),
        v=weight(128, 96),
        u=weight(96, 70),
    )


def tied():
    table = weight(300, 96)
    return build(
        "g (int64[B,T] ids) => (float[B,T,300] y) { e = Gather(table, ids) t = Tanh(e) y = MatMul(t, head) }",
        table=table,
        head=table.T.copy(),
    )


# Each gives a model, and a function that makes an input for it.
CASES = {
    "products": lambda: (products(), floats(2, 9, 128)),
    "a vector as data": lambda: (
        build("g (float[128] x) => (float[130] y) { y = MatMul(x, w) }", w=weight(128, 130)),
        floats(128),
    ),
    "a Gemm with all attributes, and a short last block": lambda: (
        build(
            """g (float[251,N] x) => (float[N,67] y) { y =
            Gemm<transA = 1, transB = 1, alpha = 0.5, beta = -2.0>(x, w, b) }""",
            w=weight(67, 251),
            b=weight(67),
        ),
        floats(251, 12),
    ),
    "a weight on the left, and a stack": lambda: (
        build(
            "g (float[2,128,128] x) => (float[2,128,64] y) { a = MatMul(w, x) y = MatMul(a, v) }",
            w=weight(128, 128),
            v=weight(2, 128, 64),
        ),
        floats(2, 128, 128),
    ),
    "convolutions": lambda: (
        build(
            """g (float[N,32,6,6] x) => (float[N,16,13,13] y) { a = Conv<pads = [1, 1, 1, 1]>(x, w, b) r = Relu(a)
            c = Conv<group = 2, auto_pad = "SAME_UPPER">(r, v) y =
            ConvTranspose<group = 2, strides = [2, 2]>(c, u) }""",
            w=weight(64, 32, 3, 3),
            b=weight(64),
            v=weight(64, 32, 2, 2),
            u=weight(64, 8, 3, 3),
        ),
        floats(2, 32, 6, 6),
    ),
    "cells": lambda: (
        build(
            """g (float[T,1,64] x) => (float[1,1,64] y, float[1,1,64] z) {
            a, y = LSTM<hidden_size = 64>(x, w, r) b, z = GRU<hidden_size = 64>(x, v, s) }""",
            w=weight(1, 256, 64),
            r=weight(1, 256, 64),
            v=weight(1, 192, 64),
            s=weight(1, 192, 64),
        ),
        floats(5, 1, 64),
    ),
    TIED: lambda: (tied(), ids),
    "a table with a short last block": lambda: (
        build("g (int64[B,T] ids) => (float[B,T,111] y) { y = Gather(table, ids) }", table=weight(300, 111)),
        ids,
    ),
    "operators of ONNX Runtime's": lambda: (
        build(
            """g (float[B,T,128] x) => (float[B,T,128] y) { a = com.microsoft.Attention<num_heads = 4>(x, w, b)
            y = com.microsoft.FusedMatMul<alpha = 0.5, transB = 1>(a, v) }""",
            w=weight(128, 384),
            b=weight(384),
            v=weight(128, 128),
        ),
        floats(2, 5, 128),
    ),
    "a weight that two branches share": lambda: (
        build(
            """g (float[N,128] x, bool c) => (float[N,256] y) { y = If(c) <
            then_branch = t () => (float[N,256] a) { a = MatMul(x, w) },
            else_branch = e () => (float[N,256] b) { n = Sin(x) b = MatMul(n, w) }> }""",
            w=weight(128, 256),
        ),
        lambda: {"x": normal(8, 128), "c": np.array(rng.random() < 0.5)},
    ),
    "a Loop": lambda: (
        build(
            """g (float[N,128] x, int64 n) => (float[N,128] y) <bool yes = {1}> { y = Loop(n, yes, x) <
            body = b (int64 i, bool c, float[N,128] a) => (bool d, float[N,128] e) { d = Identity(c)
            m = MatMul(a, w) e = Tanh(m) }> }""",
            w=weight(128, 128),
        ),
        lambda: {"x": normal(8, 128), "n": np.array(2)},
    ),
    "float16": lambda: (
        build(
            "g (int64[B,T] ids) => (float16[B,T,256] y) { e = Gather(table, ids) y = MatMul(e, w) }",
            table=weight(300, 128, dtype=np.float16),
            w=weight(128, 256, dtype=np.float16),
        ),
        ids,
    ),
    "an old opset": lambda: (
        build("g (float[N,128] x) => (float[N,128] y) { y = MatMul(x, w) }", 11, w=weight(128, 128)),
        floats(8, 128),
    ),
}


@pytest.mark.parametrize("preset", FORMATS)
@pytest.mark.parametrize("title", CASES)
def test_result_is_small_and_close(title, preset):
    model, make = CASES[title]()
    given, feeds = samples(make), [make() for _ in range(3)]
    allowance = {"float16": 2, TIED: 0.55}.get(title, 1)
    most_bytes, least_snr = FORMATS[preset]
    for target in TARGETS:
        for flags in [[given]] if preset == "int8" else [[], [given]]:
            run = compress(model, f"--pipeline={preset}", *target, *flags)
            snr = min(map(run.snr, feeds))
            where = target, flags, run.size, snr
            assert run.size < most_bytes * allowance and snr > least_snr, where
            assert target or {node.domain for node in run.nodes} <= {"", model.graph.node[0].domain}, where


def test_target_decides_the_form():
    model = tied()
    for_runtime = compress(model, "--pipeline=w4", "--target=onnxruntime")
    assert for_runtime.ops["MatMulNBits"] == for_runtime.ops["GatherBlockQuantized"] == 1, for_runtime.ops
    standard = compress(model, "--pipeline=w4")
    assert standard.ops["DequantizeLinear"] == 1 and standard.result.opset_import[0].version == 21
    assert compress(model, "--pipeline=dynamic-int8").ops["MatMulInteger"] == 1


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize("preset", ["w4", "w8", "dynamic-int8"])
def test_empty_data_and_rows_of_zeros_give_exact_results(preset, target):
    run = compress(products(), f"--pipeline={preset}", *target)
    for shape in [(0, 3, 128), (2, 0, 128), (1, 2, 128)]:
        assert run.snr({"x": np.zeros(shape, np.float32)}) == np.inf, shape


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize(("preset", "least_snr"), [("w4", 10), ("w8", 30)])
def test_larger_blocks_and_symmetry_save_bytes(preset, least_snr, target):
    model, sizes = products(), []
    for block, symmetric in [("16", "false"), ("16", "true"), ("128", "true"), ("0", "true")]:
        settings = f"--set=compress.block-size={block}", f"--set=compress.symmetric={symmetric}"
        run = compress(model, f"--pipeline={preset}", *target, *settings)
        assert run.snr({"x": normal(2, 9, 128)}) > least_snr, settings
        sizes.append(run.size)
    assert sizes[0] > sizes[1] > max(sizes[2:]), sizes
