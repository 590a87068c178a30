from pathlib import Path
from typing import Literal

import onnx
import pytest
from onnx_opt import OnnxOptError, StaleHandleError, model_pass, optimize, pattern
from support import ROOT, SOFTPLUS, operators, parse, run

PLUGIN = ROOT / "examples/python-plugin/softplus.py"


def test_options_have_their_types():
    seen = []

    @model_pass
    def note(model, size: int, mode: Literal["a", "b"] = "a", scale=1.0, by_name: dict[str, bool] | None = None):
        seen.append((size, mode, scale, by_name))

    optimize(parse(SOFTPLUS), None, passes="note: {size: 3, mode: b, by-name: {x: true}}", plugins=[note])
    optimize(parse(SOFTPLUS), None, passes=[note], options={"note.size": 4, "note.scale": 2})
    assert seen == [(3, "b", 1.0, {"x": True}), (4, "a", 2.0, None)]
    for options, message in [("{}", "size"), ("{size: big}", "big"), ("{size: 1, mode: c}", "'c'"), ("{z: 1}", "'z'")]:
        with pytest.raises(OnnxOptError, match=message):
            optimize(parse(SOFTPLUS), None, passes=f"note: {options}", plugins=[note])


def test_an_option_needs_a_type():
    with pytest.raises(TypeError, match="'size' needs a type"):
        model_pass(name="vague")(lambda model, size: None)


def test_a_pattern_with_options_is_a_pass():
    @pattern("Exp")
    def swap(node, rewriter, to: str):
        return rewriter.create(to, *node.operands)

    assert operators(optimize(parse(SOFTPLUS), None, passes="swap: {to: Abs}", plugins=[swap]).model)[0] == "Abs"


def test_the_check_blames_a_pass():
    @model_pass(name="acme.careless")
    def careless(model):
        with model.edit(model.graph.nodes[0]) as rewriter:
            rewriter.replace_with(model.graph.inputs[0])

    with pytest.raises(OnnxOptError, match=r"acme\.careless") as caught:
        optimize(parse(SOFTPLUS), passes=[careless], check=True, output="out.onnx")
    assert caught.value.status == 2 and not Path("out.onnx").exists()


def test_an_exception_names_the_pattern_and_the_line():
    @pattern("Log")
    def divides(node, rewriter):
        return 1 / 0

    with pytest.raises(OnnxOptError, match=r"test_passes\.py:\d+: ZeroDivisionError") as caught:
        optimize(parse(SOFTPLUS), plugins=[divides])
    assert "divides" in str(caught.value) and isinstance(caught.value.__cause__, ZeroDivisionError)


def test_a_pass_from_no_file_leaves_no_reproducer(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with pytest.raises(OnnxOptError, match="KeyError"):
        optimize(parse(SOFTPLUS), passes=[model_pass(name="draft")(lambda model: {}["weight"])])
    assert not list(tmp_path.iterdir())


def test_what_was_lent_goes_stale():
    kept = []
    optimize(parse(SOFTPLUS), passes=[model_pass(name="keep")(lambda model: kept.append(model.graph.nodes[0]))])
    with pytest.raises(StaleHandleError, match="has ended"):
        print(kept[0].op_type)


def test_a_pattern_that_declines_is_undone():
    @pattern("Log")
    def hesitant(node, rewriter):
        rewriter.replace_with(node.operands[0])
        rewriter.decline("on second thoughts")

    result = optimize(parse(SOFTPLUS), None, passes=[hesitant], flags=["--remarks"])
    assert operators(result.model) == ["Exp", "Add", "Log"]
    assert any("on second thoughts" in each.message for each in result.diagnostics)


def test_a_pattern_that_never_ends_is_stopped():
    @pattern("Log")
    def again(node, rewriter):
        return rewriter.create("Log", *node.operands)

    with pytest.raises(OnnxOptError, match="again"):
        optimize(parse(SOFTPLUS), plugins=[again])


def test_a_file_as_people_save_it():
    Path("é plugin.py").write_bytes(b"\xef\xbb\xbf" + PLUGIN.read_bytes().replace(b"\n", b"\r\n"))
    Path("pipeline.yaml").write_text("plugins: [é plugin.py]\npasses: [simplify]\n")
    onnx.save(parse(SOFTPLUS), "in.onnx")
    assert operators(optimize("in.onnx", plugins=["é plugin.py"]).model) == ["Softplus"]
    assert "Softplus(x)" in run("onnx-opt", "--pipeline=pipeline.yaml", "in.onnx")
    assert "fuse-softplus" in run("onnx-opt", "--load-pass-plugin=é plugin.py", "--list-passes")


@pytest.mark.parametrize(
    ("text", "message"),
    [("def (", "SyntaxError"), ("\nimport absent", "plugin.py:2"), ("", "defines no")],
)
def test_a_bad_file(text, message):
    Path("plugin.py").write_text(text)
    assert message in run("onnx-opt", "--load-pass-plugin=plugin.py", "--list-passes", status=1)


def test_a_pattern_that_is_a_step_runs_in_its_turn():
    order = []
    first = model_pass(name="first")(lambda model: order.append("first"))
    second = pattern("Log", name="second")(lambda node, rewriter: order.append("second"))
    optimize(parse(SOFTPLUS), passes=[first, second])
    assert order == ["first", "second"]


@pytest.mark.parametrize("returned", [0, True, "Relu"])
def test_a_pattern_that_returns_no_replacement(returned):
    with pytest.raises(OnnxOptError, match=r"'odd' is faulty.*expected a value"):
        optimize(parse(SOFTPLUS), plugins=[pattern("Log", name="odd")(lambda node, rewriter: returned)])


def test_a_pass_may_end_the_program():
    with pytest.raises(SystemExit):
        optimize(parse(SOFTPLUS), passes=[model_pass(name="leave")(lambda model: exit(3))])


def test_each_file_gets_the_modules_beside_it():
    for name in ("Abs", "Neg"):
        Path(name).mkdir()
        Path(name, "helpers.py").write_text(f"OP = {name!r}")
        Path(name, "plugin.py").write_text("import helpers\n" + PLUGIN.read_text().replace('"Softplus"', "helpers.OP"))
        assert operators(optimize(parse(SOFTPLUS), plugins=[f"{name}/plugin.py"]).model) == [name]
