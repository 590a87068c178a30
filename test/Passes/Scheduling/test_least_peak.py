"""On small random graphs, `schedule` finds an order than which there is no better."""

import functools
import random

import pytest
from models import model_of, optimized


def random_graph(seed):
    """Returns the operands of each value, and its length."""
    draw = random.Random(seed)
    operands, lengths = {}, {"x": 3}
    for index in range(11):
        name, joined = f"v{index}", draw.choices(list(lengths), k=draw.choice([1, 1, 2, 3]))
        is_sum = len(joined) == 1 and draw.random() < 0.5
        operands[name] = ("ReduceSum" if is_sum else "Concat<axis = 0>", joined)
        lengths[name] = 1 if is_sum else sum(lengths[each] for each in joined)
    return operands, lengths


@pytest.mark.parametrize("seed", range(12))
def test_no_order_has_a_lower_peak(seed):
    nodes, lengths = random_graph(seed)
    readers = {value: {name for name, (_, read) in nodes.items() if value in read} for value in lengths}

    def live_at(name, done):
        alive = [each for each in ("x", *done) if not readers[each] or readers[each] - done]
        return lengths[name] + sum(lengths[each] for each in alive)

    @functools.cache
    def least_peak_after(done):
        ready = [name for name, (_, read) in nodes.items() if name not in done and set(read) <= done | {"x"}]
        return min((max(live_at(name, done), least_peak_after(done | {name})) for name in ready), default=0)

    body = " ".join(f"{name} = {op}({', '.join(read)})" for name, (op, read) in nodes.items())
    outputs = ", ".join(f"float[?] {name}" for name in nodes if not readers[name])
    result = optimized(model_of(f"g (float[3] x) => ({outputs}) {{ {body} }}"), "graph", "-p", "schedule")
    order = [node.output[0] for node in result.graph.node]
    assert max(live_at(name, set(order[:at])) for at, name in enumerate(order)) == least_peak_after(frozenset())
