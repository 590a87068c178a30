"""Prints targets/onnxruntime-kernels.inc: the CPU kernels of the installed ONNX Runtime for ONNX's operators."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

DOMAINS = ("", "ai.onnx.ml")
OPEN_END = 2**31 - 1
REALS = {"tensor(float)", "tensor(double)", "tensor(float16)", "tensor(bfloat16)"}
# The names of onnxopt::ElementType, in ONNX's order.
TYPES = """Float UInt8 Int8 UInt16 Int16 Int32 Int64 String Bool Float16 Double UInt32 UInt64 Complex64 Complex128
BFloat16 Float8E4M3FN Float8E4M3FNUZ Float8E5M2 Float8E5M2FNUZ UInt4 Int4 Float4E2M1 Float8E8M0 UInt2 Int2 Float6E2M3
Float6E3M2""".split()  # noqa: SIM905

Kernel = dict[str, frozenset[str]]
"""The types for each slot, such as "operand(0"."""


def slot_of(schema: Any, constraint: str) -> tuple[str, set[str]] | None:
    """The first operand or result under the constraint, with the types that the schema allows there."""
    for side, formals in (("operand", schema.inputs), ("result", schema.outputs)):
        for index, formal in enumerate(formals):
            if formal.type_str == constraint and formal.is_homogeneous:
                return f"{side}({index}", {name for name in formal.types if name.startswith("tensor")}
    return None


def kernel_of(definition: Any, schema: Any) -> Kernel:
    kernel = {}
    for constraint, types in definition.type_constraints.items():
        if (slot := slot_of(schema, constraint)) and slot[1]:
            kernel[slot[0]] = frozenset(slot[1] & {name.lower() for name in types})
    return kernel


def merged(kernels: list[Kernel]) -> list[Kernel]:
    """Joins kernels that differ in one slot, until no two do."""
    for position, first in enumerate(kernels):
        for second in kernels[position + 1 :]:
            if first.keys() == second.keys() and sum(first[slot] != second[slot] for slot in first) <= 1:
                joined = {slot: first[slot] | second[slot] for slot in first}
                return merged([joined, *(each for each in kernels if each is not first and each is not second)])
    return kernels


def serves(definition: Any, version: int) -> bool:
    first, last = definition.version_range
    return bool(first == version or (last != OPEN_END and first <= version <= last))


def loads_as_function(schema: Any, opset: int, examples: dict[str, onnx.ModelProto]) -> bool:
    """Without a kernel the runtime may still run the function that defines the operator, though not in every opset."""
    if not (schema.has_function or schema.has_context_dependent_function) or schema.name not in examples:
        return False
    model = onnx.ModelProto.FromString(examples[schema.name].SerializeToString())
    model.opset_import[0].version = opset
    model.ir_version = min(model.ir_version, 10)
    try:
        onnxruntime.InferenceSession(model.SerializeToString())
    except Exception:  # The runtime's errors share no base class.
        return False
    return True


def kernels_of(schema: Any, opset: int, definitions: list[Any], examples: dict[str, onnx.ModelProto]) -> list[Kernel]:
    # The runtime turns a Constant into an initializer.
    if schema.name == "Constant":
        return [{}]
    kernels = [kernel_of(each, schema) for each in definitions if serves(each, schema.since_version)]
    if kernels or not loads_as_function(schema, opset, examples):
        return merged(sorted(kernels, key=spelling))
    return [{"operand(0": frozenset({"tensor(float)"})}] if set(schema.inputs[0].types) <= REALS else [{}]


def spelling(kernel: Kernel) -> str:
    slots = []
    for slot, types in sorted(kernel.items()):
        names = [name for name in TYPES if f"tensor({name.lower()})" in types]
        slots.append(f"{slot}, {{{', '.join(names)}}})")
    return f", {{{', '.join(slots)}}}" if slots else ""


def example_models() -> dict[str, onnx.ModelProto]:
    """For each operator, the first of ONNX's test cases that is one node of it."""
    from onnx.backend.test.case import node

    with warnings.catch_warnings(action="ignore"):
        models = [case.model for case in node.collect_testcases() if case.model and len(case.model.graph.node) == 1]
    return {model.graph.node[0].op_type: model for model in reversed(models)}


def lines() -> Iterator[str]:
    definitions, versions = defaultdict(list), defaultdict(list)
    for definition in runtime.get_all_opkernel_def():
        if definition.provider == "CPUExecutionProvider":
            definitions[definition.domain, definition.op_name].append(definition)
    # A version that the runtime does not know yet is judged as the last one that it does know.
    known = {(schema.domain, schema.name, schema.since_version) for schema in runtime.get_all_operator_schema()}
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain in DOMAINS and (schema.domain, schema.name, schema.since_version) in known:
            versions[schema.domain, schema.name].append(schema)
    newest = {domain: max(version for each, _, version in known if each == domain) for domain in DOMAINS}
    examples = example_models()
    for (domain, name), schemas in sorted(versions.items()):
        spans: list[tuple[int, list[str]]] = []
        schemas.sort(key=lambda each: each.since_version)
        for opset in range(schemas[0].since_version, newest[domain] + 1):
            schema = [each for each in schemas if each.since_version <= opset][-1]
            kernels = sorted(map(spelling, kernels_of(schema, opset, definitions[domain, name], examples)))
            if not spans or spans[-1][1] != kernels:
                spans.append((opset, kernels))
        ends = [str(first - 1) for first, _ in spans[1:]] + ["newest"]
        for (first, kernels), last in zip(spans, ends, strict=True):
            yield from (f'{{"{domain}", "{name}", {first}, {last}{kernel}}},' for kernel in kernels)


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(4)
    print(f"// Written by tools/targets/onnxruntime_kernels.py from ONNX Runtime {onnxruntime.__version__}.")
    print("\n".join(lines()))
