"""Rows of the operator table. The header Table/Row.h says what each word claims."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from onnx_opt import _core

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike

Amount = int | _core.Dim | None
"""None is unknown."""


def is_amount(amount: object) -> bool:
    return int(amount) >= 0 if isinstance(amount, Integral) else amount is None or isinstance(amount, _core.Dim)


def is_pair(result: object) -> bool:
    return isinstance(result, list | tuple) and len(result) == 2


class Cost(NamedTuple):
    multiply_adds: Amount
    bytes_moved: Amount = None


@dataclass(frozen=True)
class Signature:
    """What the functions of an Operator get to know of a node."""

    attributes: dict[str, Any]
    dtypes: list[np.dtype[Any] | None]
    """One for each operand."""
    shapes: list[tuple[int | _core.Dim, ...] | Any]
    """One for each operand. None if it is omitted or its rank is unknown."""


@dataclass(frozen=True)
class Operator:
    """What passes may take for granted of an operator, such as "com.acme.Swish". A default claims nothing."""

    name: str
    _: KW_ONLY
    kind: str = "other"
    properties: Sequence[str] = ()
    roles: Sequence[str] = ()
    axes: str = "unknown"
    default_axis: int = 0
    range: str = "unknown"
    integer_form: str = "none"
    neutral: float | None = None
    infer_shapes: Callable[[Signature], Sequence[tuple[DTypeLike | None, Sequence[Amount] | None]]] | None = None
    """Gives a dtype and a shape for each result. It is not called while the first operand's rank is unknown."""
    cost: Callable[[Signature], Cost | Amount] | None = None
    """Gives the multiply-adds, or a Cost. Without bytes, the node moves its operands and results once."""

    def __post_init__(self) -> None:
        if isinstance(self.properties, str) or isinstance(self.roles, str):
            raise TypeError("properties and roles are lists of words")
        if not all(each is None or callable(each) for each in (self.infer_shapes, self.cost)):
            raise TypeError(f"infer_shapes and cost of {self.name!r} are functions of a Signature")
        _core.check_operator(self)

    def _infer(self, node: Signature) -> Sequence[tuple[DTypeLike | None, Sequence[Amount] | None]]:
        results = self.infer_shapes(node) if self.infer_shapes and None not in node.shapes[:1] else []
        if not isinstance(results, list | tuple) or not all(map(is_pair, results)):
            raise TypeError(f"infer_shapes of {self.name!r} must give a (dtype, shape) for each result: {results!r}")
        return results

    def _cost(self, node: Signature) -> Cost:
        cost = self.cost(node) if self.cost and None not in node.shapes[:1] else None
        cost = cost if isinstance(cost, Cost) else Cost(cost)
        if not all(map(is_amount, cost)):
            raise TypeError(f"cost of {self.name!r} must give whole numbers from 0 on, Dims or None: {cost!r}")
        return cost
