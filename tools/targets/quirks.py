"""Probes for the quirks that include/onnxopt/Target/Quirks.h names, and what is known of a runtime without a probe."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from groups import Group, scan
from probes import weight
from runtimes import Array

# Every runtime is taken to have these. Assuming so only leaves some rewrites out.
ASSUMED_QUIRKS = ["slow-narrow-gather"]
FUSIONS = ["spelt-out-activations", "quantized-nodes", "last-axis-reductions"]


@dataclass(frozen=True)
class Quirk:
    """A runtime has it if it fails on the model with `suspect` in the place of %s."""

    name: str
    text: str
    suspect: str
    harmless: str
    opset: int = 17
    constants: dict[str, Array] = field(default_factory=dict)
    # Whether the two mean the same, so that the second tells what the first must give.
    are_equivalent: bool = True
    # Whether `legalize` refuses the nodes that meet it. The runtime must then run the model with `harmless`.
    refuses_nodes: bool = False
    # Those that have it in some version that is still in use.
    known_in: tuple[str, ...] = ("onnxruntime",)

    def with_part(self, part: str) -> Group:
        return Group("", self.text % part, {}, self.constants, self.opset)


WOVEN = np.arange(32).reshape(2, 16).T.ravel()
SAMPLE = weight(1, 3, 4, 4).array
HEADS = "(float[2,4,3,8] q, float[2,%d,3,8] k, float%s m) => (float[2,4,3,8] y)"

QUIRKS = [
    Quirk(
        "where-drops-sign-of-zero",
        """(float[4] x) => (float[4] y) <float shrunk = {-1e-3}, float zero = {0}, float one = {1}> {
        a = Abs(x) s = Mul(a, shrunk) z = Ceil(s) c = Less(s, one) w = %s
        r = Div(one, w) n = Less(r, zero) y = Cast<to = 1>(n) }""",
        "Where(c, z, x)",
        "Identity(z)",
    ),
    Quirk(
        "loop-always-reads-condition",
        """(float[2] x) => (float[2] y) <int64 three = {3}, bool yes = {1}> { last = %s after = Add(before, x) }>
        y = Neg(last) }""",
        """Loop(three, "", x) <body = b (int64 i, bool go, float[2] before) => (bool again, float[2] after) {
        again = Greater(i, three)""",
        """Loop(three, yes, x) <body = b (int64 i, bool go, float[2] before) => (bool again, float[2] after) {
        again = Identity(go)""",
    ),
    Quirk(
        "uneven-average-pool-pads",
        "(float[1,2,6,6] x) => (float[1,2,3,3] y) <int64[8] pads = {0, 0, 0, 1, 0, 0, 1, 0}> { %s }",
        "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [0, 1, 1, 0], count_include_pad = 1>(x)",
        "p = Pad(x, pads) y = AveragePool<kernel_shape = [3, 3], strides = [2, 2]>(p)",
        opset=19,
    ),
    Quirk(
        "naive-sums",
        """(float[1,2] x) => (float[1,2] y) <int64[2] tall = {16777216, 2}, float root = {4096}> { a = Abs(x) %s }""",
        "e = Expand(a, tall) y = ReduceL2<axes = [0]>(e)",
        "y = Mul(a, root)",
    ),
    Quirk(
        "split-to-sequence-squeezes",
        """(float[2,3] x) => (float[?,?] y) <int64 one = {1}> {
        s = SplitToSequence<axis = 1, keepdims = %s>(x, one) y = SequenceAt(s, one) }""",
        "0",
        "1",
    ),
    Quirk(
        "grouped-attention-shares-mask",
        HEADS % (2, "[2,4,3,3]") + " <int64[4] twice = {0, 0, 1, 1}> { g = %s y = Attention(q, g, g, m) }",
        "Identity(k)",
        "Gather<axis = 1>(k, twice)",
        opset=23,
    ),
    Quirk(
        "attention-needs-full-mask",
        HEADS % (4, "[2,1,1,3]") + " <int64[4] full = {2, 1, 3, 3}> { e = %s y = Attention(q, k, k, e) }",
        "Identity(m)",
        "Expand(m, full)",
        opset=23,
    ),
    Quirk(
        "attention-drops-lowest-mask",
        HEADS % (4, "[2,1,3,3]") + " { e = Min(m, %s) y = Attention(q, k, k, e) }",
        "lowest",
        "low",
        opset=23,
        constants={"lowest": np.array(np.finfo(np.float32).min), "low": np.array(-1e30, np.float32)},
    ),
    Quirk(
        "gather-loses-strings",
        """(float[2,3] x) => (float[1,3] y) <int64[1] zero = {0}, int64[1] one = {1}> {
        s = Cast<to = 8>(x) first = %s y = Cast<to = 1>(first) }""",
        "Gather(s, zero)",
        "Slice(s, zero, one)",
        refuses_nodes=True,
    ),
    Quirk(
        "refuses-moved-int8",
        """(float[2,6] x) => (float[6,2] y) <float scale = {0.25}, int8 zero = {0}> {
        q = QuantizeLinear(x, scale, zero) %s y = Exp(t) }""",
        "d = DequantizeLinear(q, scale, zero) t = Transpose(d)",
        "d = DequantizeLinear(q, scale, zero) n = Neg(d) p = Transpose(n) t = Neg(p)",
        opset=21,
        refuses_nodes=True,
    ),
    Quirk(
        "crashes-on-transposed-halves",
        """(float[3,2,4] x) => (float[2,3,5] y) { h = Cast<to = 10>(x) t = Transpose<perm = [1, 0, 2]>(h)
        p = MatMul(t, %s) y = Cast<to = 1>(p) }""",
        "matrix",
        "stack",
        constants={
            "matrix": weight(4, 5).array.astype(np.float16),
            "stack": weight(4, 5).array.astype(np.float16)[None],
        },
        refuses_nodes=True,
    ),
    Quirk(
        "permutation-before-conv",
        "(float[2,32,3,3] x) => (float[2,2,3,3] y) { g = Gather<axis = 1>(x, %s) y = Conv(g, w) }",
        "woven",
        "halved",
        constants={"woven": WOVEN, "halved": WOVEN // 2, "w": weight(2, 32, 1, 1).array},
        are_equivalent=False,
        refuses_nodes=True,
        known_in=(),
    ),
    Quirk(
        "cast-rounds",
        "(float[4,8] x) => (float[4,8] y) { f = Floor(x) i = Cast<to = 6>(%s) y = Cast<to = 1>(i) }",
        "x",
        "f",
        are_equivalent=False,
        refuses_nodes=True,
        known_in=(),
    ),
    Quirk(
        "conv-in-threes",
        "(float[1,9,6,6] x, float[1,8,6,6] z) => (float[1,32,4,4] y) { y = Conv(%s) }",
        "x, nine",
        "z, eight",
        constants={"nine": weight(32, 9, 3, 3).array, "eight": weight(32, 8, 3, 3).array},
        are_equivalent=False,
        refuses_nodes=True,
        known_in=(),
    ),
    Quirk(
        "constants-have-no-batch",
        "(float[2,3,4,4] x) => (float[2,3,4,4] y) { c = Conv(x, w) y = Add(c, %s) }",
        "both",
        "one",
        constants={"w": weight(3, 3, 1, 1).array, "one": SAMPLE, "both": np.concatenate([SAMPLE, SAMPLE])},
        refuses_nodes=True,
        known_in=(),
    ),
    Quirk(
        "tries-index-seven",
        "(int64[1,2] x) => (float[1,2,3] y) { y = Gather(%s, x) }",
        "short",
        "long",
        constants={"short": weight(7, 3).array, "long": weight(8, 3).array},
        are_equivalent=False,
        refuses_nodes=True,
        known_in=(),
    ),
    Quirk(
        "shared-scan-output",
        scan(each="%s"),
        "each = Add(before, row) after = Softmax<axis = 0>(each)",
        "sum = Add(before, row) each = Identity(sum) after = Softmax<axis = 0>(sum)",
        refuses_nodes=True,
        known_in=(),
    ),
]
