from __future__ import annotations

import html
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from onnx_opt import _core
from onnx_opt._definitions import Definition, Pass, Pattern, definitions_in, distinct
from onnx_opt._errors import Diagnostic
from onnx_opt._operators import Operator
from onnx_opt._paths import StrPath
from onnx_opt._request import Request, Runner, Step, to_yaml
from onnx_opt._running import Reports, run, source_of

if TYPE_CHECKING:
    import onnx

Passes = str | Pattern | Pass
Samples = StrPath | Iterable[Mapping[str, Any]] | Mapping[str, Any]
Plugin = StrPath | Definition | ModuleType


@dataclass(frozen=True)
class Result:
    model: onnx.ModelProto | None = field(repr=False)
    """None if it was written to `output`."""
    path: Path | None
    _reports: Reports = field(repr=False, compare=False)
    diagnostics: tuple[Diagnostic, ...] = field(default=(), repr=False, compare=False)

    @property
    def report(self) -> dict[str, Any]:
        """What --report=FILE.json writes."""
        return self._reports.figures

    @property
    def html(self) -> str:
        """What --report=FILE.html writes."""
        return self._reports.html

    def _repr_html_(self) -> str:
        """In a frame, which keeps the page's styles out of the notebook."""
        style = "width: 100%; height: 40em; border: 0; resize: vertical"
        return f'<iframe sandbox title="onnx-opt report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def listed(items: Any) -> list[Any]:
    """A single item stands for a list of one."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def step_of(passes: Passes) -> Step:
    if not isinstance(passes, str | Pattern | Pass):
        raise TypeError(f"a pass is text, or a function with @pattern or @model_pass, not {passes!r}")
    return Step(passes if isinstance(passes, str) else to_yaml(passes.name))


def definitions_of(plugin: Plugin) -> list[Definition]:
    if isinstance(plugin, ModuleType):
        return definitions_in(vars(plugin))
    if not isinstance(plugin, str | os.PathLike) and not distinct([plugin]):
        raise TypeError(f"a plugin is a path, a module, or a function with @pattern or @model_pass, not {plugin!r}")
    return distinct([plugin])


def outside_presets(step: Definition) -> Definition:
    """A pattern that is only a step must not join a set that other passes apply."""
    if not isinstance(step, Pattern):
        return step
    return replace(step, set="lowerings-as-steps" if step.set in ("lowerings", "alternatives") else "python-steps")


def optimize(
    model: StrPath | onnx.ModelProto | _core.Model,
    pipeline: StrPath | None = "shrink",
    *,
    output: StrPath | None = None,
    passes: Passes | Sequence[Passes] | None = None,
    options: Mapping[str, object] | None = None,
    input_shapes: Mapping[str, Sequence[int | str | None]] | None = None,
    skip: Sequence[str] = (),
    check: bool = False,
    samples: Samples | None = None,
    target: StrPath | None = None,
    runner: Runner | None = None,
    plugins: Plugin | Sequence[Plugin] = (),
    flags: Sequence[str] = (),
) -> Result:
    """Runs `pipeline`, a preset or a file, and then `passes`: text as for -p, or decorated functions.

    `model` stays as it is. With `output` the result is written there, and else it is returned. `options` maps
    "PASS.OPTION" to values. `samples` are real inputs for the check and for calibration: a folder, or dictionaries of
    arrays. `target` is a runtime or a profile. `runner(path, inputs)` runs a model in a runtime of your own, and gives
    its outputs by name. `plugins` are decorated functions, modules, or .py and .so files that the pipeline may use.
    `flags` are those of the command.
    """
    steps, plugins = listed(passes or []), listed(plugins)
    definitions = distinct(each for plugin in plugins for each in definitions_of(plugin))
    own = [each for each in distinct(steps) if each not in definitions]
    definitions += [outside_presets(each) for each in own]
    request = Request(
        steps=[*([Step(pipeline, is_pipeline=True)] if pipeline else []), *map(step_of, steps)],
        definitions=definitions,
        plugins=[each for each in plugins if isinstance(each, str | os.PathLike)],
        input_shapes=list((input_shapes or {}).items()),
        assignments=[f"{name}={to_yaml(value)}" for name, value in (options or {}).items() if value is not None],
        skip=[name for names in listed(skip) for name in names.split(",")],
        target=target or None,
        runner=runner,
        check=check,
        output=Path(output).absolute() if output else None,
        wants_report=True,
    )
    if isinstance(samples, str | os.PathLike):
        request = replace(request, samples_folder=samples)
    elif samples is not None:
        from onnx_opt import _samples

        request = replace(request, samples=_samples.Samples(samples))
    ending = run(model, request, listed(flags))
    return Result(ending.model, Path(output) if output else None, ending.reports, ending.diagnostics)


def load(model: StrPath | onnx.ModelProto | _core.Model, *, operators: Sequence[Operator] = ()) -> _core.Model:
    """A model to walk and to edit. The weights of a file stay there until they are read.

    `operators` describe its custom operators.
    """
    name, source = source_of(model)
    if isinstance(source, _core.Model):
        if operators:
            raise ValueError("a model gets its operators when it is first loaded")
        return source
    return _core.load(os.fsencode(name) if source is None else source, source is None, listed(operators))
