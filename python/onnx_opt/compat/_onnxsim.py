from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from onnx_opt._errors import OnnxOptError
from onnx_opt._optimize import listed, load
from onnx_opt._paths import StrPath
from onnx_opt._request import Request, Step
from onnx_opt.compat._common import (
    FOLD_INTO_LAYERS,
    FREEZE,
    MERGE_RESHAPES,
    SHRINK,
    UNDECIDED,
    our_names,
    refuse,
    run_checked,
    sizes_in,
    transform,
)

if TYPE_CHECKING:
    import onnx

    from onnx_opt.compat._common import Source

    Rewriter = Callable[[onnx.ModelProto], onnx.ModelProto | bool | None]

Shapes = Mapping[Any, Sequence[int | str | None]]

MAX_ROUNDS = 50
ALL_OPTIMIZERS = "simplify cse rebuild-shapes dedup-weights settle-lengths"
# For each of onnxsim's optimizers, our rewrites that do the same.
OPTIMIZERS = {
    "eliminate_common_subexpression": "cse",
    "eliminate_consecutive_idempotent_ops": f"drop-repeated merge-clamps {MERGE_RESHAPES}",
    "eliminate_deadend": "dead-node-elim",
    "eliminate_duplicate_initializer": "dedup-weights",
    "eliminate_identity": "drop-identity",
    "eliminate_if_with_const_cond": "inline-known-branch",
    "eliminate_loop_with_const_trip_count": "unroll-loop",
    "eliminate_nop_cast": "drop-cast",
    "eliminate_nop_concat": "drop-singleton",
    "eliminate_nop_dropout": "drop-dropout",
    "eliminate_nop_expand": "drop-same-shape drop-expand",
    "eliminate_nop_flatten": "drop-same-shape",
    "eliminate_nop_monotone_argmax": "",
    "eliminate_nop_pad": "drop-zero-pad",
    "eliminate_nop_reshape": "drop-same-shape",
    "eliminate_nop_split": "drop-singleton",
    "eliminate_nop_transpose": "merge-transposes",
    "eliminate_nop_with_unit": "drop-neutral",
    "eliminate_shape_gather": "rebuild-shapes",
    "eliminate_shape_op": "rebuild-shapes",
    "eliminate_slice_after_shape": "rebuild-shapes",
    "eliminate_unused_initializer": "dead-node-elim",
    "extract_constant_to_initializer": "constant-fold",
    "fuse_add_bias_into_conv": FOLD_INTO_LAYERS,
    "fuse_attention": "",
    "fuse_bn_into_conv": FOLD_INTO_LAYERS,
    "fuse_concat_into_reshape": "constant-reshape-target",
    "fuse_consecutive_concats": "flatten-concats",
    "fuse_consecutive_log_softmax": "fuse-log-softmax",
    "fuse_consecutive_mul": "absorb-scale merge-integer-steps",
    "fuse_consecutive_reduce_unsqueeze": "fold-keepdims",
    "fuse_consecutive_reshapes": MERGE_RESHAPES,
    "fuse_consecutive_slices": "merge-slices",
    "fuse_consecutive_squeeze_unsqueeze": MERGE_RESHAPES,
    "fuse_consecutive_squeezes": MERGE_RESHAPES,
    "fuse_consecutive_transposes": "merge-transposes push-transpose shorten-movement",
    "fuse_consecutive_unsqueezes": MERGE_RESHAPES,
    "fuse_gelu": "fuse-gelu",
    "fuse_gqa": "",
    "fuse_layer_norm": "fuse-normalization",
    "fuse_matmul_add_bias_into_gemm": "fuse-gemm",
    "fuse_mul_into_conv": FOLD_INTO_LAYERS,
    "fuse_pad_into_conv": "fold-pad",
    "fuse_pad_into_pool": "fold-pad",
    "fuse_preceding_mul_into_conv": FOLD_INTO_LAYERS,
    "fuse_qkv": "",
    "fuse_rms_norm": "fuse-normalization",
    "fuse_rope": "",
    "fuse_transpose_into_gemm": "transpose-into-gemm",
    "nop": "",
    "rewrite_where": "swap-where-not",
}


def bytes_in(size: str) -> int:
    parts = re.fullmatch(r"(\d+\.?\d*)\s*([KMGT]?)B", size.strip().upper())
    if not parts:
        raise ValueError(f"expected a size such as '1.5GB', but found {size!r}")
    return int(float(parts[1]) * 1024 ** ["", "K", "M", "G", "T"].index(parts[2]))


def named_shapes(shapes: Shapes | None, model: Source) -> list[tuple[str, list[str]]]:
    """The key None stands for the only input, and a dim that is not positive stays as it is."""
    if not shapes:
        return []
    inputs = {value.name: value for value in load(model).graph.inputs if value.initializer is None}
    named = []
    for key, dims in shapes.items():
        if key is None and len(inputs) != 1:
            raise OnnxOptError(f"the model has {len(inputs)} inputs, so a shape needs the name of one")
        name = next(iter(inputs)) if key is None else key
        old = [str(dim) for dim in inputs[name].shape or ()] if name in inputs else []
        new = [str(dim) if isinstance(dim, str) or (dim is not None and dim > 0) else None for dim in dims]
        kept = [dim or (old[axis] if len(old) == len(new) else "?") for axis, dim in enumerate(new)]
        named.append((name, kept))
    return named


def dropping_outputs(unused: Sequence[str], model: Source) -> Step:
    graph = load(model).graph
    outputs = [value.name for value in graph.outputs]
    for name in unused:
        if name not in outputs:
            raise OnnxOptError(f"the model has no output named {name!r}; it has {', '.join(map(repr, outputs))}")
    remaining = [name for name in outputs if name not in unused]
    if not remaining:
        raise OnnxOptError("unused_output names all outputs of the model")
    return Step.of_pass("extract-subgraph", {"inputs": [value.name for value in graph.inputs], "outputs": remaining})


def converting_to(version: int | str) -> Step:
    import onnx

    return Step.of_pass("convert-opset", {"to": onnx.defs.onnx_opset_version() if version == "latest" else version})


def rewrite_in_turns(model: onnx.ModelProto, request: Request, rewriter: Rewriter) -> onnx.ModelProto:
    """Until the user's function finds nothing more to do."""
    model = transform(model, request)
    for _ in range(MAX_ROUNDS):
        before = model.SerializeToString()
        rewritten = rewriter(model)
        model = model if rewritten is None or isinstance(rewritten, bool) else rewritten
        if rewritten is False or model.SerializeToString() == before:
            break
        model = transform(model, request)
        if model.SerializeToString() == before:
            break
    return model


def simplify(
    model: StrPath | onnx.ModelProto,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: Shapes | None = None,
    test_input_shapes: Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: StrPath | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str = "1.5GB",
    mutable_initializer: bool = False,
    *,
    initializers_as_constants: bool = True,
    inline_functions: bool = False,
    import_custom_schemas: bool = True,
    input_shapes: Shapes | None = None,
    target_opset_version: int | Literal["latest"] | None = None,
    extra_optimizers: Sequence[str] | None = None,
    custom_rewriter: Rewriter | None = None,
    function_rewrite_rules: Sequence[object] | None = None,
    check_rtol: float = 1e-4,
    check_atol: float = 1e-5,
    input_fill: str = "random",
    providers: Sequence[str | tuple[str, object]] | None = None,
    gemm_fusion_backend: str = "ort_cpu",
    profile: str | None = None,
    ort_profile: str | None = None,
    merge_ort_profile: bool = False,
    output_path: StrPath | None = None,
    external_data_threshold: str = "100MB",
    range_opt: bool = False,
    certify: bool | None = None,
    check_hazards: bool = False,
    check_gradients: bool = False,
    gradient_precision: str = "fp32",
) -> tuple[onnx.ModelProto, bool]:
    """Runs the preset `shrink`. Returns the result, and False only if `check_n` asks for a check that it fails."""
    only_cpu = all((each if isinstance(each, str) else each[0]) == "CPUExecutionProvider" for each in providers or [])
    timings = "onnx_opt.optimize(model).report has the time of each pass"
    check_on_samples = "use onnx_opt.optimize(model, check=True, samples=...)"
    for argument, is_given, way_out in [
        ("extra_optimizers", extra_optimizers, "use onnx_opt.optimize with target= or passes='lower-ops: ...'"),
        ("function_rewrite_rules", function_rewrite_rules, "use @onnx_opt.pattern, or rules in YAML"),
        ("input_fill", input_fill != "random" and check_n and not input_data, "give the values as input_data"),
        ("providers", not only_cpu, "it folds on the CPU, so leave the argument out"),
        ("gemm_fusion_backend", gemm_fusion_backend != "ort_cpu", "use onnx_opt.optimize with target="),
        ("profile", profile is not None, timings),
        ("ort_profile", ort_profile is not None or merge_ort_profile, timings),
        ("range_opt", range_opt, "write a rewrite that relies on the ranges of inputs with @onnx_opt.pattern"),
        ("certify", certify, check_on_samples),
        ("check_hazards", check_hazards, check_on_samples),
        ("check_gradients", check_gradients, check_on_samples),
    ]:
        if is_given:
            raise refuse(argument, way_out)

    shapes = named_shapes(input_shapes or overwrite_input_shapes, model)
    interface = [dropping_outputs(listed(unused_output), model)] if unused_output else []
    interface += [FREEZE] if initializers_as_constants and not mutable_initializer else []
    interface += [converting_to(target_opset_version)] if target_opset_version is not None else []

    skip = our_names(skipped_optimizers, OPTIMIZERS)
    for is_skipped, ours in [
        (not perform_optimization, ALL_OPTIMIZERS),
        (skip_fuse_bn, FOLD_INTO_LAYERS),
        (skip_constant_folding, "constant-fold fold-into-fill rebuild-shapes"),
        (skip_shape_inference, "infer-shapes"),
        (mutable_initializer, "freeze-initializers"),
        (not inline_functions, "inline-functions"),
    ]:
        skip += ours.split() if is_skipped else []
    assignments = ["inline-functions.always=true"] if inline_functions else []
    if tensor_size_threshold != "1.5GB" and not skip_constant_folding:
        assignments.append(f"constant-fold.max-growth={bytes_in(tensor_size_threshold)}")
    keep = [] if initializers_as_constants else [value.name for value in load(model).graph.initializers]
    shrinking = Request(steps=[SHRINK], assignments=assignments, skip=skip, keep=keep)
    whole = replace(shrinking, input_shapes=shapes, steps=[*interface, SHRINK])

    def checking(request: Request) -> Request:
        from onnx_opt._samples import arrays_of

        given, inputs = input_data or {}, [value.name for value in load(model).graph.inputs]
        has_tolerance = (check_rtol, check_atol) != (1e-4, 1e-5)
        return replace(
            request,
            test_shapes=[(name, sizes_in(dims)) for name, dims in named_shapes(test_input_shapes, model)],
            test_values=arrays_of({name: given[name] for name in given if name in inputs}, "input_data"),
            custom_op_libraries=[custom_lib] if custom_lib else [],
            rtol=check_rtol if has_tolerance else None,
            atol=check_atol if has_tolerance else None,
        )

    result, is_same = None, True
    if custom_rewriter:
        start = transform(model, Request(input_shapes=shapes, steps=interface))
        result = rewrite_in_turns(start, shrinking, custom_rewriter)
        if check_n > 0:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "result.onnx")
                load(result).save(path)
                _, is_same = run_checked(start, checking(Request(compare_with=path)), UNDECIDED)
    elif check_n > 0:
        result, is_same = run_checked(model, checking(replace(whole, check=True)), UNDECIDED)
    if result is None:
        result = transform(model, whole)
    if output_path is not None:
        saved = load(result)
        values = [*saved.graph.initializers, *(node.result for node in saved.graph.nodes if node.op_type == "Constant")]
        weights = sum(value.constant.nbytes for value in values if value.constant is not None)
        saved.save(output_path, external_data=weights > bytes_in(external_data_threshold) or None)
    return result, is_same
