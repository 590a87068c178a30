import gc

import numpy as np
import onnx
import onnx_opt
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_opt import OnnxOptError, StaleHandleError, load
from support import SOFTPLUS, operators, parse


def test_walking():
    model = load(parse("g (float[N,3] x) => (float[?,3] y) { t = Concat<axis = 0>(x, x) y = Softmax(t) }"))
    concat, softmax = model.graph.nodes
    x = model.value("x")
    assert concat.operands == [x, x] and x.users == [concat] and x.is_input and softmax.result.is_output
    assert concat.attributes == {"axis": 0} and softmax.attribute("axis") == -1
    assert softmax.result.shape == (2 * x.shape[0], 3) and x.shape[0] == "N" and x.dtype == np.float32
    assert softmax.result.has_shape_of(concat.result) and not x.has_shape_of(concat.result)
    assert model.graph.nodes[-1] == softmax and "Concat" in repr(concat) and "Softmax" in str(model)


@pytest.mark.parametrize("name", ["FLOAT", "FLOAT16", "BFLOAT16", "INT4", "UINT8", "INT64", "BOOL", "FLOAT8E4M3FN"])
def test_weights_go_both_ways(name):
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
    weight = np.array([[0, 1, 2], [3, 0, 1]]).astype(dtype)
    proto = parse(f"g () => ({name.lower()}[2,3] y) {{ y = acme.Use(w) }}")
    proto.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    model = load(proto)
    view = model.value("w").constant
    assert view.dtype == dtype and np.array_equal(view, weight) and not view.flags.writeable
    with model.edit() as rewriter:
        rewriter.set_initializer(model.value("w"), weight[::-1])
    assert np.array_equal(numpy_helper.to_array(model.to_proto().graph.initializer[0]), weight[::-1])
    del model, rewriter, proto
    gc.collect()
    assert np.array_equal(view, weight)


def test_a_weight_is_a_view_of_its_file():
    size = 1 << 36
    proto = parse("g () => (uint8[?] y) { y = acme.Use(w) }")
    weight = proto.graph.initializer.add(name="w", data_type=TensorProto.UINT8, dims=[size], data_location=1)
    weight.external_data.add(key="location", value="holes")
    onnx.save(proto, "huge.onnx")
    with open("holes", "wb") as file:
        file.seek(size - 1)
        file.write(b"\7")
    assert load("huge.onnx").value("w").constant[-1] == 7


def test_a_file_that_was_written_over_is_noticed():
    onnx.save(parse(SOFTPLUS), "model.onnx")
    model = load("model.onnx")
    model.save("model.onnx")
    assert model.value("one").constant == 1
    model = load("model.onnx")
    open("model.onnx", "w").close()
    with pytest.raises(OnnxOptError, match="written over"):
        model.to_proto()


def test_handles_to_what_is_erased():
    model = load(parse(SOFTPLUS))
    exp, add, log = model.graph.nodes
    one, total = add.operands[0], add.result
    with model.edit(log) as rewriter:
        rewriter.replace_with(rewriter.create("Softplus", model.graph.inputs[0]))
    assert rewriter.applied and operators(model.to_proto()) == ["Softplus"] and exp.is_erased
    for use in (lambda: log.op_type, lambda: one.constant, lambda: total.users, lambda: rewriter.create("Relu")):
        with pytest.raises(StaleHandleError):
            use()


def test_a_loop_may_erase_its_nodes():
    model = load(parse("g (float[2] x) => (float[2] y) { a = Neg(x) b = Neg(a) c = Neg(b) y = Abs(c) }"))
    for node in model.graph.nodes:
        if node.op_type == "Neg":
            with model.edit(node) as rewriter:
                rewriter.replace_with(node.operands[0])
    assert operators(model.to_proto()) == ["Abs"]


def test_plain_numbers_take_the_type_of_their_neighbour():
    model = load(parse("g (double[2] x) => (double[2] y) { y = Abs(x) }"))
    with model.edit(model.graph.nodes[0]) as rewriter:
        rewriter.replace_with(rewriter.create("Reshape", rewriter.create("Mul", 0.1, model.graph.inputs[0]), [-1]))
    onnx.checker.check_model(model.to_proto(), full_check=True)
    assert model.graph.nodes[0].operands[0].constant == 0.1


BAD_EDITS = {
    "an exception": lambda rewriter, nodes: (rewriter.replace_with(nodes[0].result), 1 / 0),
    "too few operands": lambda rewriter, nodes: rewriter.replace_with(rewriter.create("Add", nodes[0].result)),
    "a cycle": lambda rewriter, nodes: rewriter.set_operand(nodes[0], 0, nodes[2].result),
    "erasing what is used": lambda rewriter, nodes: rewriter.erase(nodes[0]),
    "another model": lambda rewriter, nodes: rewriter.replace_with(load(parse(SOFTPLUS)).value("e")),
    "no attribute": lambda rewriter, nodes: rewriter.set_attribute(nodes[0], "a", object()),
    "no outputs": lambda rewriter, nodes: rewriter.set_outputs([]),
    "another shape": lambda rewriter, nodes: rewriter.set_initializer(nodes[1].operands[0], np.ones(3)),
    "text for numbers": lambda rewriter, nodes: rewriter.set_initializer(nodes[1].operands[0], "one"),
    "a default that does not fit": lambda rewriter, nodes: rewriter.set_initializer(nodes[0].operands[0], np.eye(2)),
    "a misspelt operator": lambda rewriter, nodes: rewriter.replace_with(rewriter.create("Rellu", nodes[0].result)),
    "an output of no type": lambda rewriter, nodes: rewriter.set_outputs({"z": rewriter.create("acme.Any")}),
    "no version": lambda rewriter, nodes: rewriter.import_opset("other", -1),
    "an edit within": lambda rewriter, nodes: nodes[0].graph.model.edit().__enter__(),
}


@pytest.mark.parametrize("edit", BAD_EDITS)
def test_a_bad_edit_raises_and_changes_nothing(edit):
    model = load(parse(SOFTPLUS))
    before, nodes = model.to_proto(), list(model.graph.nodes)
    with pytest.raises((OnnxOptError, TypeError, ZeroDivisionError)), model.edit(nodes[2]) as rewriter:
        BAD_EDITS[edit](rewriter, nodes)
    assert model.to_proto() == before and nodes[2].op_type == "Log"


@pytest.mark.parametrize(
    ("tree", "bound"),
    [
        ("Log(Add(Exp(x), 1))", {"x": "x"}),
        ("Log(Add(c, (t := Exp(_))))", {"c": "one", "t": "e"}),
        ("Log(_)", {}),
        ("Log(Add(Exp(x), 2))", None),
        ("Log(Add(a, a))", None),
        ("Log(Add(a))", None),
        ("acme.Log(a)", None),
    ],
)
def test_matching(tree, bound):
    found = load(parse(SOFTPLUS)).value("y").match(tree)
    assert ({name: value.name for name, value in found.items()} if found else None) == bound


def test_patterns_reach_nested_graphs():
    @onnx_opt.pattern("Neg")
    def to_product(node, rewriter):
        return rewriter.create("Mul", node.operands[0], -1)

    branches = "then_branch = a () => (float[2] p) { p = Neg(x) }, else_branch = b () => (float[2] q) { q = Neg(x) }"
    model = load(parse(f"g (bool c, float[2] x) => (float[2] y) {{ y = If<{branches}>(c) }}"))
    assert model.apply(to_product) == 2
    assert [body.nodes[0].op_type for body in model.graph.nodes[0].bodies] == ["Mul", "Mul"]
    onnx.checker.check_model(model.to_proto(), full_check=True)


RESHAPE = """g (float[6] x) => (float[3,2] y) <int64[2] target = {3, 2}, float[3,2] t, float[3,2] u> {
  t = Reshape(x, target) u = Relu(t) y = Neg(u)
}"""


@pytest.mark.parametrize("method", ["replace", "set_initializer"])
def test_shapes_and_their_statements_follow_an_edit(method):
    model = load(parse(RESHAPE))
    assert model.graph.outputs[0].shape == (3, 2)
    with model.edit() as rewriter:
        getattr(rewriter, method)(model.value("target"), np.array([6, 1]))
    assert model.value("y").shape == (6, 1)
    result = model.to_proto()
    onnx.checker.check_model(result, full_check=True)
    assert [dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [6, 1]


def test_a_loop_does_not_visit_what_it_makes():
    model, visited = load(parse(SOFTPLUS)), []
    for node in model.graph.nodes:
        visited.append(node.op_type)
        assert len(visited) < 4
        with model.edit() as rewriter:
            rewriter.replace(node, rewriter.recreate(node))
    assert visited == operators(model.to_proto())


WITH_FUNCTION = """g (double[2] x) => (double[2] y) { n = Neg(x) y = acme.negate(n) }
<domain: "acme", opset_import: ["" : 18]> negate (a) => (b) { b = Neg(a) }"""


def test_numbers_in_a_function_take_the_type_of_each_call():
    model = load(parse(WITH_FUNCTION))
    assert model.apply(onnx_opt.pattern("Neg", name="p")(lambda node, r: r.create("Mul", *node.operands, -1))) == 2
    onnx.checker.check_model(model.to_proto(), full_check=True)
    assert [node.op_type for node in model.to_proto().functions[0].node] == ["Constant", "CastLike", "Mul"]


def test_a_function_is_not_made_to_call_itself():
    @onnx_opt.pattern("Neg")
    def outline(node, rewriter):
        call = rewriter.create("acme.negate", *node.operands)
        assert call.shape in [(2,), None]
        return call

    model = load(parse(WITH_FUNCTION))
    assert model.apply(outline) == 1
    assert operators(load(model.to_proto()).to_proto()) == ["negate", "negate"]
