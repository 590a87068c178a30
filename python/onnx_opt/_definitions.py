"""The decorators that make a function a pattern, a pass or an analysis."""

from __future__ import annotations

import functools
import inspect
import re
import runpy
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, overload

from onnx_opt._core import Model
from onnx_opt._errors import OnnxOptError, StaleHandleError
from onnx_opt._operators import Operator
from onnx_opt._options import Option, options_of

Function = Callable[..., object]
Numerics = Literal["exact", "rounding", "lossy"]
NUMERICS = ("exact", "rounding", "lossy")
LOADING = threading.RLock()
T = TypeVar("T")


@dataclass(frozen=True)
class Pattern:
    """What @pattern makes of a function without options."""

    name: str
    summary: str
    function: Function
    roots: str
    set: str
    may_grow: bool


@dataclass(frozen=True)
class Pass:
    """What @model_pass makes of a function."""

    name: str
    summary: str
    function: Function
    options: tuple[Option, ...]
    numerics: int
    changes_interface: bool

    def __call__(self, model: Model, **options: Any) -> None:
        """Runs the pass on a model that a script has loaded."""
        self.function(model, **options)


@dataclass(frozen=True)
class Analysis(Generic[T]):
    """What @analysis makes of a function."""

    name: str
    summary: str
    function: Callable[[Model], T]

    def __call__(self, model: Model) -> T:
        """What the function gives. It is called again only once the model has changed."""
        if not isinstance(model, Model):
            raise TypeError(f"an analysis takes what onnx_opt.load returns, not {type(model).__name__}")
        return model._run_analysis(self.name, self.function)


Definition = Pattern | Pass | Analysis[Any] | Operator


def name_and_summary(function: Function, name: str | None) -> tuple[str, str]:
    name = name or function.__name__.strip("_").replace("_", "-")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} cannot name a pass or a pattern; use letters, digits, dots and hyphens")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"{name!r} must be a plain function")
    return name, (inspect.getdoc(function) or "").partition("\n")[0]


def pattern(
    *roots: str, name: str | None = None, set: str = "shrink", may_grow: bool = False
) -> Callable[[Function], Pattern | Pass]:
    """Makes `function(node, rewriter)` a pattern for the nodes of those operators, or with "*" for all.

    The pass `simplify` applies the set "shrink". A function with options becomes a pass that applies it instead.
    """
    if not roots or not all(isinstance(root, str) and root.strip() for root in roots):
        raise TypeError('say which operators the pattern starts from, as in @pattern("Add", "Sub")')

    def decorate(function: Function) -> Pattern | Pass:
        title, summary = name_and_summary(function, name)
        options = options_of(function, ["node", "rewriter"])

        def with_options(**given: Any) -> Pattern:
            return Pattern(title, summary, functools.partial(function, **given), " ".join(roots), set, may_grow)

        def apply(model: Model, **given: Any) -> None:
            model.apply(with_options(**given))

        return Pass(title, summary, apply, options, NUMERICS.index("rounding"), False) if options else with_options()

    return decorate


def pattern_in(set: str, roots: tuple[str, ...], name: str | None) -> Callable[[Function], Pattern]:
    to_pattern = pattern(*roots, name=name, set=set, may_grow=True)

    def decorate(function: Function) -> Pattern:
        made = to_pattern(function)
        if not isinstance(made, Pattern):
            raise TypeError(f"{made.name!r} takes only a node and a rewriter")
        return made

    return decorate


def lowering(*roots: str, name: str | None = None) -> Callable[[Function], Pattern]:
    """A pattern that writes a node in other operators. It is tried on the nodes that the target refuses."""
    return pattern_in("lowerings", roots, name)


def alternative(*roots: str, name: str | None = None) -> Callable[[Function], Pattern]:
    """A pattern that offers `tune` another form of a node. It is applied only where that is faster."""
    return pattern_in("alternatives", roots, name)


@overload
def analysis(function: Callable[[Model], T], /) -> Analysis[T]: ...
@overload
def analysis(*, name: str) -> Callable[[Callable[[Model], T]], Analysis[T]]: ...
def analysis(
    function: Callable[[Model], T] | None = None, /, *, name: str | None = None
) -> Analysis[T] | Callable[[Callable[[Model], T]], Analysis[T]]:
    """Keeps what `function(model)` gives until the model changes. The nodes and values in that are good as long."""

    def decorate(function: Callable[[Model], T]) -> Analysis[T]:
        return Analysis(*name_and_summary(function, name), function)

    return decorate if function is None else decorate(function)


@overload
def model_pass(function: Function, /) -> Pass: ...
@overload
def model_pass(
    *, name: str | None = None, numerics: Numerics = "rounding", changes_interface: bool = False
) -> Callable[[Function], Pass]: ...
def model_pass(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    numerics: Numerics = "rounding",
    changes_interface: bool = False,
) -> Pass | Callable[[Function], Pass]:
    """Makes `function(model, ...)` a pass, whose options are the further parameters.

    After a pass whose `numerics` are "lossy", a check measures quality instead of demanding the same results.
    """
    if numerics not in NUMERICS:
        raise ValueError(f"numerics is one of {', '.join(NUMERICS)}, not {numerics!r}")
    if function is not None and not callable(function):
        raise TypeError('give the name as a keyword, as in @model_pass(name="acme.tidy")')

    def decorate(function: Function) -> Pass:
        title, summary = name_and_summary(function, name)
        options = options_of(function, ["model"])
        return Pass(title, summary, function, options, NUMERICS.index(numerics), changes_interface)

    return decorate if function is None else decorate(function)


def run_pass(function: Function, model: Model, options: dict[str, object]) -> str | None:
    """Returns the message of a pass that gives up on purpose. Any other exception is a fault of the pass."""
    try:
        function(model, **options)
    except StaleHandleError:
        raise
    except OnnxOptError as error:
        return str(error).removeprefix("error: ")
    return None


def distinct(definitions: Iterable[object]) -> list[Definition]:
    kinds = (Pattern, Pass, Analysis, Operator)
    return list({id(each): each for each in definitions if isinstance(each, kinds)}.values())


def definitions_in(names: Mapping[str, object]) -> list[Definition]:
    if found := distinct(names.values()):
        return found
    raise OnnxOptError("it defines no function with @onnx_opt.pattern or @onnx_opt.model_pass")


def is_beside(module: str, folder: Path) -> bool:
    name = module.partition(".")[0]
    file = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    return file in (folder / f"{name}.py", folder / name / "__init__.py")


def load_file(path: str) -> list[Definition]:
    """Runs a plugin's file. Like a script, it can import the modules beside it, which no other plugin then gets."""
    folder = Path(path).absolute().parent
    with LOADING:
        known = set(sys.modules)
        sys.path.insert(0, str(folder))
        try:
            return definitions_in(runpy.run_path(path, run_name=f"onnx_opt_plugin_{Path(path).stem}"))
        finally:
            sys.path.remove(str(folder))
            for module in [each for each in set(sys.modules) - known if is_beside(each, folder)]:
                del sys.modules[module]
