"""probe.py RUNTIME...: writes targets/RUNTIME.yaml from what the installed runtime really does.

Each operator is run in its usual form, and then in forms that differ from that in one respect. A form that the runtime
refuses, crashes on or gets wrong becomes an entry of the operator's `except`; for an accelerator, of `fails` unless it
is left to the CPU. It needs onnx-opt on the path, and an idle machine for the few probes that are timed.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import catalogue
import groups
import onnx
import quirks
import speed
import variations
import yaml
from probes import Condition, Operator, Probe, data, element_type, model_of, operand, weight
from runtimes import LEFT_TO_CPU, RUNTIMES, WRONG_VALUES, Feed, Runtime

PROFILES = Path(__file__).resolve().parents[2] / "targets"
NEWEST_OPSET = onnx.defs.onnx_opset_version()
PLAIN = Probe("Relu", (data(2, 3),))
DYNAMIC = groups.Group("Relu", "(float[batch,3] x) => (float[batch,3] y) { y = Relu(x) }")
# A constant can have these types if a probe with such a constant runs.
PACKED_TYPES = ["int4", "uint4"]
# No probe of single nodes shows where a runtime wants its quantizers.
QUANTIZATION = {
    "openvino": {"placement": "layer-inputs"},
    "qnn": {"placement": "every-node", "16-bit-activations": True},
}
# An accelerator may dequantize these, even if it cannot cast them.
QUANTIZED_TYPES = ["int8", "uint8"]


class Fault(Condition):
    """A form that an accelerator does not leave to the CPU, but fails on. Without tests, it is every form."""


class Prober:
    def __init__(self, runtime: Runtime, folder: Path, verbose: bool) -> None:
        self.runtime = runtime
        self.path = folder / "probe.onnx"
        self.verbose = verbose
        self.count = 0
        self.miscomputed: set[str] = set()
        """The operators of which some probe ran, and gave wrong values."""
        self.was_fault = False
        """Whether the last probe failed in an accelerator, instead of going to the CPU."""
        self.types = list(variations.TYPES)
        self.opsets = [each for each in range(variations.OLDEST_OPSET, NEWEST_OPSET + 1) if self.takes_plain(each)]
        kept = QUANTIZED_TYPES if runtime.is_accelerator else []
        names = [*variations.TYPES, *variations.RARE_TYPES]
        self.types = ["float", *[name for name in names if name in kept or self.casts_to(name)]]
        self.takes_scalar_inputs = not self.fails_on(*model_of(Probe("Add", (data(2), data()), opset=13)), "a scalar")
        self.takes_dynamic_shapes = not self.fails_on(*groups.model_of(DYNAMIC), "a dynamic shape")
        self.input_types = [name for name in variations.TYPES if name not in self.types and self.reads(name)]

    def casts_to(self, name: str) -> bool:
        model, feed = model_of(variations.in_type(Probe("Identity", (data(2, 3),), opset=13), name))
        # Here the Casts around the node count too.
        for node in model.graph.node:
            node.name = ""
        return not self.fails_on(model, feed, f"a tensor of {name}")

    def reads(self, name: str) -> bool:
        """Whether an input of that type can be cast, or can pick the rows of a table."""
        for probe in (
            Probe("Cast", (data(2, 3, low=0, high=99),), {"to": onnx.TensorProto.FLOAT}, opset=13),
            Probe("Gather", (weight(9, 2), data(2, 3, low=0, high=9)), opset=13),
        ):
            model, feed = model_of(probe)
            feed = {port: array.astype(variations.TYPES[name]) for port, array in feed.items()}
            model.graph.input[0].type.tensor_type.elem_type = element_type(*feed.values())
            if self.fails_on(model, feed, f"an input of {name}") is False:
                return True
        return False

    def fails_on(
        self, model: onnx.ModelProto | None, feed: Feed, title: str, source: onnx.ModelProto | None = None
    ) -> bool | None:
        """None if there is no valid model, or nothing to tell what it should give."""
        expected = variations.expected_of(source or model, feed) if model else None
        if not model or expected is None:
            return None
        self.count += 1
        onnx.save(model, self.path)
        failure = self.runtime.failure(self.path, feed, expected)
        self.was_fault = self.runtime.is_accelerator and bool(failure) and not failure.startswith(LEFT_TO_CPU)
        if failure == WRONG_VALUES:
            self.miscomputed.add(title.split()[0])
        if failure and self.verbose:
            print(f"{self.runtime.name}: {title}: {failure}", flush=True)
        return bool(failure)

    def noted(self, condition: Condition) -> Condition:
        """For the probe that has just failed."""
        return Fault(condition) if self.was_fault else condition

    def fails(self, probe: Probe, opset: int) -> bool | None:
        if not self.takes_scalar_inputs:
            probe = variations.without_scalar_inputs(probe)
        if not self.takes_dynamic_shapes:
            probe = variations.with_fed_sizes(probe)
        model, feed = model_of(probe if "int64" in self.types else variations.fed_as_int64(probe))
        if self.runtime.is_accelerator and probe.op_type in ("QuantizeLinear", "DequantizeLinear"):
            variations.put_quantizers_for_casts(model, probe)
        title = f"{probe.operator} {probe.condition} in opset {opset}"
        if variations.expected_of(model, feed) is None:
            return None
        return self.fails_on(variations.in_opset(model, opset), feed, title, model)

    def takes_plain(self, opset: int, ir_version: int = 0) -> bool:
        source, feed = model_of(replace(PLAIN, opset=13))
        variations.expected_of(source, feed)
        model, _ = model_of(replace(PLAIN, opset=opset))
        model.graph.output[0].CopyFrom(source.graph.output[0])
        model.ir_version = ir_version or min(model.ir_version, 10)
        return not self.fails_on(model, feed, f"opset {opset}, IR version {model.ir_version}", source)

    def ir_version(self) -> int:
        return max(each for each in range(4, onnx.IR_VERSION + 1) if self.takes_plain(13, each))

    def working_opset(self, usual: Probe) -> tuple[int, list[Condition]] | None:
        """The one nearest to that of the probe in which it works, and the conditions for those in which it fails."""
        versions = variations.versions_of(usual, self.opsets[-1]) or [(min(usual.opset, self.opsets[-1]),) * 2]
        working, failing = [], []
        for first, last in versions:
            fails = self.fails(usual, first)
            if fails:
                failing.append(self.noted({"opsets": [first, last]}))
            elif fails is False:
                working.append(min(max(usual.opset, first), last))
        # A newer version may have no kernel on the CPU either, which says nothing of the accelerator.
        self.was_fault = bool(failing) and all(isinstance(each, Fault) for each in failing)
        return (min(working, key=lambda each: abs(each - usual.opset)), failing) if working else None

    def exception_for_type(self, probe: Probe, opset: int) -> Condition:
        condition = self.noted(probe.condition)
        if type_in(condition) != "int64" or self.fails(variations.fed_as_int64(probe), opset):
            return condition
        ((index, tests),) = condition.get("operands", {0: condition}).items()
        return type(condition)(operand(index, **tests, after="Cast"))

    def lacking(self) -> list[Condition] | None:
        """The exceptions of an operator whose probe has just failed, and stands for all its forms."""
        return [Fault()] if self.was_fault else None

    def exceptions_of(self, operator: Operator, varies_sources: bool = True) -> list[Condition] | None:
        """None if the runtime lacks the operator."""
        self.was_fault = False
        usual = variations.with_sizes_from_shapes(operator.usual)
        forms = operator.forms
        if usual is not operator.usual:
            forms = [*forms, replace(operator.usual, condition={"is": "data-dependent"})]
        in_types = [each for each in variations.in_other_types(usual) if type_in(each.condition) in self.types]
        start = self.working_opset(usual)
        if not start and operator.narrower:
            was_fault, found = self.was_fault, self.exceptions_of(operator.narrower, varies_sources=False)
            if found is not None:
                return [*operator.beyond_narrower, *found]
            self.was_fault = was_fault
        lacking = self.lacking()
        if not start and "int32" in self.types and in_types and not usual.domain:
            # It may run on integers alone.
            usual, forms = variations.in_type(usual, "int32"), [variations.in_integers(each) for each in forms]
            start = self.working_opset(usual)
            start = start and (start[0], [*start[1], (Fault if lacking else dict)({"type": "float"})])
        if not start:
            return lacking
        opset, found = start
        found += [self.exception_for_type(probe, opset) for probe in in_types if self.fails(probe, opset)]
        for probes in [*[[form] for form in forms], *(variations.from_other_sources(usual) if varies_sources else [])]:
            failing = next((probe for probe in probes if self.fails(probe, opset)), None)
            if failing and not failing.condition:
                return self.lacking()
            if failing:
                found.append(self.noted(failing.condition))
        return found

    def operators(self) -> dict[str, list[Condition]]:
        probed = {operator.name: self.exceptions_of(operator) for operator in catalogue.operators()}
        for group in (each for each in groups.OPERATORS if each.opset in self.opsets):
            names = [name for name in group.subject.split() if probed.setdefault(name, []) is not None]
            if names and self.fails_on(*groups.model_of(group), f"{group.subject} {group.condition}"):
                for name in names:
                    found = [*(probed[name] or []), self.noted(group.condition)]
                    probed[name] = found if group.condition else self.lacking()
        return {name: found for name, found in probed.items() if found is not None}

    def fuses_quantizers(self, group: groups.Group) -> bool:
        """The steps of a quantizer may flip, so this looks only at where the nodes run."""
        model, feed = groups.model_of(group)
        onnx.save(model, self.path)
        return self.runtime.is_accelerator and not isinstance(self.runtime.run(self.path, feed), str)

    def has(self, quirk: quirks.Quirk) -> bool:
        if self.runtime.name in quirk.known_in:
            return True
        suspect, feed = groups.model_of(quirk.with_part(quirk.suspect))
        harmless, _ = groups.model_of(quirk.with_part(quirk.harmless))
        fails = self.fails_on(suspect, feed, quirk.name, harmless if quirk.are_equivalent else None)
        if fails and quirk.refuses_nodes:
            return not self.fails_on(harmless, feed, f"the counterpart of {quirk.name}")
        return bool(fails)

    def max_rank(self) -> int | None:
        """None unless there is a rank at which even the plainest nodes fail."""
        for rank in (5, 6):
            x = data(*[2] * rank)
            if self.fails(Probe("Relu", (x,), opset=13), 13) and self.fails(Probe("Flatten", (x,), opset=13), 13):
                return rank - 1
        return None

    def computes_in_halves(self) -> bool:
        text = "(float[2,3] x) => (float[2,3] y) <float far = {4096}> { a = Add(x, far) b = Abs(a) y = Sub(b, far) }"
        return bool(self.fails_on(*groups.model_of(groups.Group("Add", text)), "a sum of many digits"))

    def takes_functions(self) -> bool:
        model, feed = model_of(PLAIN)
        body = [onnx.helper.make_node("Neg", ["x"], ["y"])]
        model.functions.append(onnx.helper.make_function("local", "Turn", ["x"], ["y"], body, model.opset_import))
        model.opset_import.append(onnx.helper.make_opsetid("local", 1))
        model.graph.node[0].op_type, model.graph.node[0].domain = "Turn", "local"
        return not self.fails_on(model, feed, "a local function")


def type_in(condition: Condition) -> str:
    (tests,) = condition.get("operands", {0: condition}).values()
    return str(tests["type"])


def merged(conditions: list[Condition]) -> list[Condition]:
    """Leaves out repeats, and joins the conditions that name only a type or only a rank."""
    unique = [each for index, each in enumerate(conditions) if each not in conditions[:index]]
    for key in ("rank", "type"):
        simple = [each for each in unique if list(each) == [key]]
        values = [value for each in simple for value in (each[key] if isinstance(each[key], list) else [each[key]])]
        if len(simple) > 1:
            unique = [{key: sorted(set(values))}, *[each for each in unique if each not in simple]]
    return unique


def flow(value: Any) -> str:
    return str(yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6)).strip()[1:-1]


def within_rank(conditions: list[Condition], max_rank: int | None) -> list[Condition]:
    """Without those that only repeat what `max-rank` says."""
    return [
        each for each in conditions if not (max_rank and isinstance(rank := each.get("rank"), int) and rank > max_rank)
    ]


def entry_of(name: str, conditions: list[Condition], flags: list[str]) -> str:
    if not conditions and not flags:
        return f"  {name}: true\n"
    if {} in conditions:
        return f"  {name}: {{fails: true}}\n"
    lines = [f"  {name}:", *[f"    {flag}: true" for flag in flags]]
    for key, are_faults in (("except", False), ("fails", True)):
        if some := [dict(each) for each in conditions if isinstance(each, Fault) == are_faults]:
            lines += [f"    {key}:", *[f"      - {flow(each)}" for each in merged(some)]]
    return "\n".join([*lines, ""])


def profile_of(prober: Prober) -> str:
    runtime = prober.runtime
    max_rank = prober.max_rank()
    operators = {name: within_rank(found, max_rank) for name, found in prober.operators().items()}
    # The time of a simulation says nothing.
    is_timed = not runtime.is_accelerator
    slow = speed.slow_operators(runtime, operators, prober.path.parent) if is_timed else set()
    needs = {"no-functions": not prober.takes_functions(), "static-shapes": not prober.takes_dynamic_shapes}
    takes_packed = "DequantizeLinear" in operators and {"type": PACKED_TYPES} not in operators["DequantizeLinear"]
    head: dict[str, Any] = {
        "version": 2,
        "name": runtime.title,
        "runtime-version": runtime.version,
        "backend": runtime.name,
        "opsets": [prober.opsets[0], prober.opsets[-1]],
        "ir-version": prober.ir_version(),
        "types": prober.types + (PACKED_TYPES if takes_packed else []),
        "input-types": prober.input_types,
        **({"max-rank": max_rank} if max_rank else {}),
        **({"falls-back-to-cpu": True} if runtime.is_accelerator else {}),
        **({"precision": 0.01} if prober.computes_in_halves() else {}),
        "needs": [name for name, holds in needs.items() if holds],
        "quirks": [quirk.name for quirk in quirks.QUIRKS if prober.has(quirk)] + quirks.ASSUMED_QUIRKS,
        "fusions": quirks.FUSIONS,
        "slow-formats": speed.slow_formats(runtime, prober.path.parent) if is_timed else [],
    }
    if runtime.name in QUANTIZATION:
        head["quantization"] = QUANTIZATION[runtime.name]
    if runtime.name == "onnxruntime":
        # It lists its kernels itself, also for the types and operators that no probe covers.
        del head["types"], head["input-types"]
        head["kernels"] = "onnxruntime"
        operators = {name: [] for name in variations.operators_with_kernels()} | operators
    comment = f"# Written by tools/targets/probe.py from {prober.count} probes on a CPU.\n"
    flagged = {
        "slow": slow,
        "fuses-quantizers": {each.subject for each in groups.QUANTIZED if prober.fuses_quantizers(each)},
    }
    entries = [
        entry_of(name, operators[name], [flag for flag, names in flagged.items() if name in names])
        for name in sorted(operators)
    ]
    return "".join([comment, *[f"{key}: {flow(value)}\n" for key, value in head.items()], "operators:\n", *entries])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runtimes", nargs="+", choices=RUNTIMES)
    parser.add_argument("--python", default=sys.executable, help="the one that has the runtime")
    parser.add_argument("--verbose", action="store_true", help="say how each probe fails")
    arguments = parser.parse_args()
    for name in arguments.runtimes:
        with tempfile.TemporaryDirectory() as folder:
            profile = profile_of(Prober(Runtime(name, arguments.python), Path(folder), arguments.verbose))
        (PROFILES / f"{name}.yaml").write_text(profile)


if __name__ == "__main__":
    main()
