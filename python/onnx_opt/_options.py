"""Reads the options of a pass off the signature of its function."""

from __future__ import annotations

import inspect
import json
import os
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

ITEMS: dict[object, str] = {bool: "bool", int: "int", float: "float", str: "str", Path: "path"}


@dataclass(frozen=True)
class Option:
    name: str
    parameter: str
    help: str
    item: str
    container: str
    choices: tuple[str, ...]
    is_required: bool
    default_text: str


def without_none(hint: Any) -> Any:
    others = [each for each in get_args(hint) if each is not type(None)]
    return others[0] if get_origin(hint) in (typing.Union, types.UnionType) and len(others) == 1 else hint


def split_container(hint: Any) -> tuple[str, Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (list, Sequence) and arguments:
        return "list", arguments[0]
    if origin in (dict, Mapping) and arguments[:1] == (str,):
        return "dict", arguments[1]
    return "", hint


def text_of(default: object) -> str:
    if default is None or default is inspect.Parameter.empty:
        return ""
    return os.fspath(default) if isinstance(default, str | Path) else json.dumps(default, default=str)


def option_of(parameter: inspect.Parameter, hint: Any) -> Option:
    hint, help_text = without_none(hint), ""
    if get_origin(hint) is Annotated:
        hint, help_text = without_none(get_args(hint)[0]), str(get_args(hint)[1])
    container, item = split_container(hint)
    choices = get_args(item) if get_origin(item) is Literal else ()
    item = str if choices and all(isinstance(choice, str) for choice in choices) else item
    if item not in ITEMS or parameter.kind not in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
        raise TypeError(
            f"the option {parameter.name!r} needs a type: bool, int, float, str, Path, a Literal of words, "
            "or a list or a dict of one of those"
        )
    name = parameter.name.strip("_").replace("_", "-")
    is_required = parameter.default is parameter.empty
    default = text_of(parameter.default)
    return Option(name, parameter.name, help_text, ITEMS[item], container, choices, is_required, default)


def options_of(function: Callable[..., object], leading: Sequence[str]) -> tuple[Option, ...]:
    """Of the parameters after the leading ones. One without an annotation has the type of its default."""
    parameters = list(inspect.signature(function).parameters.values())
    if len(parameters) < len(leading) or any(each.kind == each.KEYWORD_ONLY for each in parameters[: len(leading)]):
        raise TypeError(f"{function.__name__} must take ({', '.join(leading)}), and then its options")
    options = parameters[len(leading) :]
    # The annotations of the leading parameters may name what is imported only for a type checker.
    annotated = types.SimpleNamespace()
    annotated.__annotations__ = {each.name: each.annotation for each in options if each.annotation is not each.empty}
    hints = typing.get_type_hints(annotated, getattr(inspect.unwrap(function), "__globals__", {}), include_extras=True)
    return tuple(option_of(each, hints.get(each.name, type(each.default))) for each in options)
