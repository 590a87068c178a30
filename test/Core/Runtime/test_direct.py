"""What is folded without the runtime has the runtime's bits, and a file is the same for any number of threads."""

from pathlib import Path

import agree
import numpy as np
import pytest
from models import model_of, optimized
from onnx import numpy_helper


@pytest.fixture(scope="module")
def arrays():
    rng = np.random.default_rng(0)
    wide = (rng.standard_normal((2100, 1100)) * 10.0 ** rng.integers(-9, 6, (2100, 1100))).astype(np.float32)
    return {
        "w": wide,
        "v": wide[::-1].copy(),
        "k": np.array([[0.3]], np.float32),
        "cube": wide[:6, :20].reshape(2, 3, 4, 5),
        "places": np.array([[-1, 0], [2, 2]]),
        "starts": np.array([1, -3]),
        "ends": np.array([99, -1]),
        "axes": np.array([-1, 2]),
        "steps": np.array([3, 1]),
        "sizes": np.array([2, 1, 3]),
    }


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Transpose(w)",
        "t = Transpose(w) y = Transpose(t)",
        "y = Transpose<perm = [2, 0, 3, 1]>(cube)",
        "y = Gather<axis = -2>(cube, places)",
        "y = Slice(cube, starts, ends, axes, steps)",
        "y = Expand(k, sizes)",
        "n = Neg(cube) a = Abs(cube) y = Concat<axis = 2>(cube, n, a)",
        "y = CastLike(cube, k)",
        "y = Cast<to = 10>(w)",
        "h = Cast<to = 16>(w) y = Cast<to = 1>(h)",
        "a = Sub(k, w) b = Div(a, v) c = Mul(b, b) d = Sqrt(c) y = Add(d, k)",
    ],
)
def test_same_bits_as_the_runtime_on_any_number_of_threads(arrays, nodes):
    weights = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name in nodes]
    model = model_of(f"g () => (y) {{ {nodes} }}", weights)
    folded = optimized(model, "one", "-p", "constant-fold: {max-growth: 99999999}", "--threads=1")
    assert [node.op_type for node in folded.graph.node] == ["Constant"]
    np.testing.assert_array_equal(
        agree.session(folded).run(None, {})[0], agree.session(model).run(None, {})[0], strict=True
    )
    optimized(model, "many", "-p", "constant-fold: {max-growth: 99999999}", "--threads=3")
    assert Path("one.out.onnx").read_bytes() == Path("many.out.onnx").read_bytes()
