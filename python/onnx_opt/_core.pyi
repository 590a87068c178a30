"""The library's classes. Each use of a handle to what has been erased raises StaleHandleError."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray

from onnx_opt._definitions import Pass, Pattern
from onnx_opt._operators import Cost, Operator
from onnx_opt._paths import StrPath
from onnx_opt._request import Request

version: str
_T = TypeVar("_T")

class Dim:
    """A length that is not constant. It equals another Dim, or a name, only if that can be proved."""

    @property
    def name(self) -> str | None:
        """If it is just one named length."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __add__(self, other: Dim | int, /) -> Dim | int: ...
    def __radd__(self, other: int, /) -> Dim | int: ...
    def __sub__(self, other: Dim | int, /) -> Dim | int: ...
    def __rsub__(self, other: int, /) -> Dim | int: ...
    def __mul__(self, other: Dim | int, /) -> Dim | int: ...
    def __rmul__(self, other: int, /) -> Dim | int: ...
    def __floordiv__(self, other: Dim | int, /) -> Dim | int: ...
    def __rfloordiv__(self, other: int, /) -> Dim | int: ...

class Value:
    """An input, an initializer or the result of a node."""

    @property
    def name(self) -> str:
        """A new value may have none until the model is saved."""
    @property
    def producer(self) -> Node | None: ...
    @property
    def users(self) -> list[Node]: ...
    @property
    def has_one_use(self) -> bool:
        """Being an output counts as a use."""
    @property
    def graph(self) -> Graph: ...
    @property
    def is_input(self) -> bool: ...
    @property
    def is_output(self) -> bool: ...
    @property
    def is_kept(self) -> bool: ...
    @property
    def is_erased(self) -> bool: ...
    @property
    def type(self) -> str:
        """As inferred, such as "float[batch,3]"."""
    @property
    def dtype(self) -> np.dtype[Any] | None: ...
    @property
    def shape(self) -> tuple[int | Dim, ...] | None:
        """As inferred. None if the rank is unknown."""
    def has_shape_of(self, other: Value) -> bool:
        """Whether both shapes are known and provably equal."""
    @property
    def constant(self) -> NDArray[Any] | None:
        """A read-only view of what the value always is. None for an input with a default, and for a kept value."""
    @property
    def initializer(self) -> NDArray[Any] | None:
        """A read-only view of the dense initializer, even if that is only an input's default."""
    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on its elements that hold for every input."""
    @property
    def last_reader(self) -> Node | None:
        """The node of its own graph after which it is dead. None for an output."""
    def match(self, tree: str) -> dict[str, Value] | None:
        """The values that the names in `tree` stand for, as in "Log(Add(Exp(x), 1))"."""
    def _is_number(self, number: float, /) -> bool: ...
    def _producer_with(self, op_type: str, operands: int, /) -> Node | None: ...

class Node:
    @property
    def name(self) -> str: ...
    @property
    def op_type(self) -> str: ...
    @property
    def domain(self) -> str:
        """Empty for ONNX's own."""
    @property
    def operands(self) -> list[Value | Any]:
        """An omitted one is None."""
    @property
    def results(self) -> list[Value | Any]:
        """An omitted one is None."""
    @property
    def result(self) -> Value | Any:
        """The first result, or None."""
    @property
    def attributes(self) -> dict[str, Any]:
        """Those that the node states. A type, a sparse tensor and a function's parameter read as None."""
    def attribute(self, name: str, default: Any = None) -> Any:
        """The node's own, or else the default of ONNX's schema, or else `default`."""
    @property
    def bodies(self) -> list[Graph]: ...
    @property
    def graph(self) -> Graph: ...
    @property
    def callee(self) -> Function | None:
        """The local function that it calls."""
    @property
    def operator(self) -> Operator | None:
        """Its row in the operator table, without the functions. None if it has none, or does not fit it."""
    @property
    def cost(self) -> Cost:
        """With its bodies, or the function that it calls."""
    @property
    def live_bytes(self) -> int:
        """Of the values that are in memory while it runs, at typical sizes and without the weights."""
    @property
    def commutes(self) -> bool: ...
    @property
    def is_kept(self) -> bool: ...
    @property
    def is_erased(self) -> bool: ...
    def match(self, tree: str) -> dict[str, Value] | None:
        """Matches the first result."""

class NodeWalk(Iterator[Node]):
    def __iter__(self) -> NodeWalk: ...
    def __next__(self) -> Node: ...

class NodeList:
    """In topological order. A loop over it may edit the model, and leaves out what it has erased or made."""

    def __iter__(self) -> NodeWalk: ...
    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: int, /) -> Node: ...
    @overload
    def __getitem__(self, index: slice, /) -> list[Node]: ...

class Graph:
    @property
    def name(self) -> str: ...
    @property
    def nodes(self) -> NodeList: ...
    @property
    def inputs(self) -> list[Value]: ...
    @property
    def outputs(self) -> list[Value]: ...
    @property
    def initializers(self) -> list[Value]: ...
    @property
    def parent(self) -> Node | None:
        """The node whose body this is."""
    @property
    def function(self) -> Function | None:
        """The function in which it stands, at any depth."""
    @property
    def cost(self) -> Cost: ...
    @property
    def peak_bytes(self) -> int:
        """The largest `live_bytes` of its nodes."""
    @property
    def model(self) -> Model: ...
    @property
    def is_erased(self) -> bool: ...
    def opset(self, domain: str = "") -> int:
        """0 if the domain is not imported."""

class Function:
    """One that is local to the model."""

    @property
    def name(self) -> str: ...
    @property
    def domain(self) -> str: ...
    @property
    def body(self) -> Graph: ...
    @property
    def is_erased(self) -> bool: ...

class Target:
    """The runtime that the model is meant for, as its profile describes it."""

    @property
    def name(self) -> str: ...
    @property
    def is_assumed(self) -> bool:
        """Whether the user has named none."""
    @property
    def opsets(self) -> tuple[int, int | None]:
        """The oldest and the newest."""
    @property
    def max_rank(self) -> int | None: ...
    @property
    def needs_static_shapes(self) -> bool: ...
    def lacks(self, dtype: DTypeLike) -> bool: ...
    def has_quirk(self, name: str) -> bool: ...
    def runs(self, op_type: str, dtype: DTypeLike) -> bool:
        """Whether it has the operator, in the model's opset, for a first operand of that type."""
    def objection_to(self, node: Node) -> str | None:
        """Why it does not take the node, if so."""

_Operand = Value | ArrayLike | None
_Array = NDArray[Any] | np.generic
_Replacement = Value | Node | _Array | Sequence[Value | _Array | None]

class Rewriter:
    """Makes edits that take effect together or not at all, and erases what they leave unused."""

    def __enter__(self) -> Rewriter: ...
    def __exit__(self, *exception: object) -> None: ...
    @property
    def applied(self) -> bool:
        """Whether the `with` block has changed the model."""
    @property
    def opset(self) -> int: ...
    @property
    def target(self) -> Target: ...
    def create(self, op_type: str, /, *operands: _Operand, **attributes: Any) -> Value:
        """The result of a new node. `op_type` may have a domain, as "com.microsoft.Gelu" has."""
    def create_node(
        self, op_type: str, operands: Iterable[_Operand], attributes: dict[str, Any] = ..., results: int = 1
    ) -> Node: ...
    def recreate(self, node: Node, /, *operands: _Operand, **changes: Any) -> Node:
        """A node like `node`, with these operands if any are given. An attribute that is None is left out."""
    def constant(self, array: ArrayLike) -> Value: ...
    def inline(self, call: Node) -> list[Value]:
        """Copies the nodes of the function that `call` calls in front of it. Returns what could replace its results."""
    def outline(self, name: str, nodes: Iterable[Node]) -> Node:
        """Moves nodes into a new function, such as "com.acme.Block". Returns the call that has replaced them."""
    def import_opset(self, domain: str, version: int) -> int:
        """Imports the domain unless it is there. Returns the version that then holds."""
    def insert_before(self, node: Node) -> None:
        """Says where new nodes go from now on."""
    def replace_with(self, new: _Replacement) -> None:
        """Replaces the results of the node that the pattern or the edit is about."""
    def replace_if_smaller(self, new: _Replacement) -> None:
        """The same, but declines unless that leaves fewer nodes."""
    def replace(self, old: Value | Node, new: _Replacement) -> None:
        """Makes all readers read `new`, except for the new nodes that compute it."""
    def set_operand(self, node: Node, index: int, value: _Operand) -> None: ...
    def set_attribute(self, node: Node, name: str, value: Any) -> None: ...
    def set_initializer(self, value: Value, array: ArrayLike) -> None:
        """Gives an initializer other numbers, in its own type and shape."""
    def set_outputs(self, outputs: Iterable[Value] | Mapping[str, Value]) -> None:
        """Of the main graph. With a dictionary, they get those names."""
    def erase(self, node: Node) -> None:
        """Its results must be unused by the end of the edit."""
    def decline(self, reason: str = "") -> None:
        """Has the edit undone when it ends. --remarks shows the reason."""

class Model:
    """As a string, it is the model in ONNX's text syntax, without large tensors."""

    @property
    def graph(self) -> Graph: ...
    @property
    def graphs(self) -> list[Graph]:
        """The main graph, the bodies of nodes and those of functions."""
    @property
    def ir_version(self) -> int: ...
    @property
    def functions(self) -> list[Function]: ...
    @property
    def target(self) -> Target: ...
    def analysis(self, name: str) -> Any:
        """The result of an analysis that a plugin has registered. Of one in C++, that is the text that it prints."""
    def typical_size(self, amount: int | Dim | None) -> int | None:
        """The amount with a batch of 1, and 128 for any other dynamic length."""
    def _run_analysis(self, name: str, function: Callable[[Model], _T], /) -> _T: ...
    def value(self, name: str) -> Value:
        """Of the main graph."""
    def edit(self, node: Node | None = None, *, name: str | None = None, required: bool | None = None) -> Rewriter:
        """For a `with` block. New nodes go before `node`, or else at the end of the main graph.

        An edit that cannot be made raises if it is `required`, as it is by default in a script but not in a pass.
        """
    def apply(self, *patterns: Pattern | Pass) -> int:
        """Applies patterns without options in all graphs until none applies. Returns the number of rewrites."""
    def warn(self, message: str) -> None: ...
    def remark(self, node: Node, reason: str) -> None:
        """Says, under --remarks, why a pass left the node alone."""
    def save(self, path: StrPath, *, external_data: bool | None = None) -> None:
        """Atomically. By default the weights go to a second file only past 2 GB."""
    def to_proto(self) -> onnx.ModelProto: ...

def debug(message: str) -> None:
    """Adds a line to the trace, if --debug-only names the running pass or pattern."""

def check_operator(definition: Operator, /) -> None: ...
def load(source: bytes, is_path: bool, operators: Sequence[Operator], /) -> Model: ...
def run(request: Request, name_and_flags: list[bytes], source: bytes | Model | None) -> dict[str, Any]: ...
def run_command(words: list[bytes], /) -> int: ...
