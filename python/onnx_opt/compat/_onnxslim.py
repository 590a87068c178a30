from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from onnx_opt._optimize import listed, load
from onnx_opt._paths import StrPath
from onnx_opt._request import Request, Step, to_yaml
from onnx_opt.compat._common import (
    FOLD_INTO_LAYERS,
    FREEZE,
    MERGE_RESHAPES,
    SHRINK,
    our_names,
    refuse,
    run_checked,
    sizes_in,
)

if TYPE_CHECKING:
    import onnx

    from onnx_opt.compat._common import Source

ELIMINATIONS = "drop-identity drop-dropout drop-same-shape drop-zero-pad drop-singleton drop-cast drop-neutral"
# For each of onnxslim's names, our rewrites that do the same.
OPTIMIZATIONS = {
    "constant_folding": "constant-fold fold-into-fill rebuild-shapes",
    "dead_node_elimination": ELIMINATIONS,
    "graph_fusion": "",
    "subexpression_elimination": "cse",
    "weight_tying": "dedup-weights",
}
PATTERNS = {
    "EliminationConcat": "flatten-concats",
    "EliminationReshape": MERGE_RESHAPES,
    "EliminationReshapeAs": "constant-reshape-target",
    "EliminationSlice": "merge-slices",
    "EliminationTranspose": "merge-transposes push-transpose shorten-movement",
    "EliminationTransposeAsReshape": "shorten-movement",
    "EliminationTransposeViewTranspose": "shorten-movement",
    "EliminationUnsqueeze": MERGE_RESHAPES,
    "FusionConcatReshape": "constant-reshape-target",
    "FusionConvAdd": FOLD_INTO_LAYERS,
    "FusionConvBN": FOLD_INTO_LAYERS,
    "FusionConvMul": FOLD_INTO_LAYERS,
    "FusionConvTransposeAdd": FOLD_INTO_LAYERS,
    "FusionConvTransposeBN": FOLD_INTO_LAYERS,
    "FusionConvTransposeMul": FOLD_INTO_LAYERS,
    "FusionGelu": "fuse-gelu",
    "FusionGemm": "fuse-gemm",
    "FusionGemmAdd": FOLD_INTO_LAYERS,
    "FusionGemmMul": FOLD_INTO_LAYERS,
    "FusionPadConv": "fold-pad",
    "FusionReduce": "fold-keepdims",
}
DTYPES = {"fp16": "float16", "fp32": "float32", "int32": "int32", "bool": "bool"}


def port_names(ports: Sequence[str], model: Source) -> list[str]:
    """Each is "NAME" or "NAME:DTYPE". onnxslim states that type without converting, so it must be the real one."""
    names = []
    for port in listed(ports):
        name, _, dtype = port.rpartition(":")
        is_typed = bool(name) and dtype in DTYPES
        if is_typed and (actual := load(model).value(name).dtype) != DTYPES[dtype]:
            raise refuse(
                f"{port!r}, as the value is {actual}", "use onnx_opt.optimize with passes='convert-types: ...'"
            )
        names.append(name if is_typed else port)
    return names


def steps_for(dtype: str | None) -> list[Step]:
    if dtype == "fp16":
        return [Step("fp16", is_pipeline=True)]
    if dtype == "fp32":
        return [Step.of_pass("convert-types", {"types": {"float16": "float"}}), SHRINK]
    if dtype:
        raise refuse(f"dtype={dtype!r}", "it is 'fp16' or 'fp32'; for 8 bits use onnx_opt.optimize(model, 'w8')")
    return [SHRINK]


def slim(
    model: StrPath | onnx.ModelProto,
    output_model: StrPath | None = None,
    *,
    model_check: bool = False,
    input_shapes: Sequence[str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    no_shape_infer: bool = False,
    skip_optimizations: Sequence[str] | None = None,
    dtype: str | None = None,
    skip_fusion_patterns: Sequence[str] | None = None,
    size_threshold: int | str | None = None,
    inspect: bool = False,
    dump_to_disk: bool = False,
    save_as_external_data: bool = False,
    model_check_inputs: Sequence[str] | None = None,
    verbose: bool = False,
    **unknown: object,
) -> onnx.ModelProto | None:
    """Runs the preset `shrink`. Returns the result, or None if it goes to `output_model` or fails `model_check`."""
    if isinstance(model, list) or inspect or dump_to_disk:
        raise refuse("inspect, dump_to_disk or a list of models", "use onnx-opt --info, or onnx_opt.optimize().report")
    for name in unknown:
        raise refuse(repr(name), "onnxslim ignores it, so leave it out")
    steps = [FREEZE]
    if inputs or outputs:
        sides = {"inputs": inputs, "outputs": outputs}
        steps.append(
            Step.of_pass(
                "extract-subgraph", {side: port_names(sides[side] or [], model) for side in sides if sides[side]}
            )
        )
    # After the extraction, as a shape may be of a new input.
    if input_shapes:
        shapes = {name: dims.split(",") for name, _, dims in (each.rpartition(":") for each in listed(input_shapes))}
        sizes = {name: ["?" if dim == "-1" else dim for dim in dims] for name, dims in shapes.items()}
        steps.append(Step.of_pass("fix-dims", {"shapes": sizes}))
    skipped = listed(skip_optimizations or [])
    skip = ["inline-functions", *our_names(skipped, OPTIMIZATIONS), *our_names(skip_fusion_patterns, PATTERNS)]
    skip += ["infer-shapes"] if no_shape_infer else []
    assignments = ["narrow-floats.keep-interface=false"] if dtype == "fp16" else []
    assignments += [f"simplify.patterns={to_yaml(ELIMINATIONS.split())}"] if "graph_fusion" in skipped else []
    if size_threshold and "constant_folding" not in skipped:
        assignments.append(f"constant-fold.max-growth={int(size_threshold)}")
    # Each is "NAME:D0,D1" or "NAME:FILE.npy".
    tested = [each.rpartition(":")[::2] for each in listed(model_check_inputs or [])] if model_check else []
    request = Request(
        steps=[*steps, *steps_for(dtype)],
        assignments=assignments,
        skip=skip,
        check=model_check,
        test_files=[(name, path) for name, path in tested if path.endswith(".npy")],
        test_shapes=[(name, sizes_in(dims.split(","))) for name, dims in tested if not dims.endswith(".npy")],
        output=Path(output_model).absolute() if output_model else None,
        external_data=bool(output_model) and save_as_external_data,
    )
    return run_checked(model, request)[0]
