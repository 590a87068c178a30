"""Seeded chains of random steps.

Each model is valid with its dynamic dims at 2 and 3. At other sizes it may or may not run, which puts to the test
what the shape analysis concludes from the requirements of operators.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from generate import blocks, edges, steps  # noqa: F401  They add their steps to STEPS.
from generate.builder import STEPS, Builder, Value


def chain(seed: int, one_sample: bool = False) -> onnx.ModelProto:
    """With `one_sample`, the first dim of each input is 1 and all others are static."""
    b = Builder(seed)
    b.has_batch = one_sample
    real = helper.np_dtype_to_tensor_dtype(np.dtype(b.real))
    sizes: dict[str, int] = {}
    inputs = []
    for name in ["x", "z"][: b.random.choice([1, 1, 2])]:
        choices: list[Any] = [1, 2, 3, 4, 6, 8, *(["N", "M"] * b.random.choice([0, 1, 3]))]
        dims = b.random.choices(choices, k=b.random.choice([1, 2, 2, 3, 3, 4, 4]))
        if one_sample:
            dims = [1, *(d if isinstance(d, int) else 3 for d in dims[:3])]
        inputs.append(helper.make_tensor_value_info(name, real, dims))
        b.values.append(
            Value(name, tuple(d if isinstance(d, int) else sizes.setdefault(d, 2 + len(sizes)) for d in dims))
        )
    for _ in range(b.random.randint(2, 6 if one_sample else 14)):
        source = b.values[-1] if b.chance(0.85) else b.random.choice(b.values)
        result = b.random.choice(STEPS)(b, source)
        if result and min(result.shape, default=1) > 0 and math.prod(result.shape) < 20000:
            b.values.append(result)
    last = b.values[-1]
    results = [b.node("Neg", last.name), *(b.node("Abs", v.name) for v in b.values[:-1] if b.chance(0.1))]
    results += [v.name for v in b.values[len(inputs) :] if b.chance(0.04)]
    outputs = [helper.make_tensor_value_info(name, real, None) for name in dict.fromkeys(results)]
    if b.chance(0.3) and not one_sample:
        outputs.append(helper.make_tensor_value_info(b.node("Shape", last.name), TensorProto.INT64, None))
    graph = helper.make_graph(b.nodes, "random", inputs, outputs, b.weights)
    return helper.make_model(
        graph,
        ir_version=max(7, helper.find_min_ir_version_for([helper.make_opsetid("", b.opset)])),
        opset_imports=[helper.make_opsetid("", b.opset)],
    )
