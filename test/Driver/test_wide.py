"""Nodes with hundreds of operands or results, and hundreds of domains, are shrunk like small ones."""

import agree
import onnx
from models import model_of, optimized

WIDTH = 300


def each(template, step=1, separator=", "):
    return separator.join(template.format(n=n, next=n + 1) for n in range(0, WIDTH, step))


def shrunk(model):
    result = optimized(model, "wide", "--pipeline=shrink")
    agree.assert_agree(model, result)
    return result


def branch(op):
    return f"{op} () => ({each(f'float[2] {op}{{n}}')}) {{ {each(f'{op}{{n}} = {op}(x{{n}})', separator=' ')} }}"


def test_if_loses_its_unused_results():
    choice = f"{each('y{n}')} = If(c) <then_branch = {branch('Sin')}, else_branch = {branch('Cos')}>"
    model = model_of(f"g (bool c, {each('float[2] x{n}')}) => ({each('float[2] y{n}', 3)}) {{ {choice} }}")
    (node,) = shrunk(model).graph.node
    assert len(node.output) == WIDTH // 3


def test_split_and_concat_cancel():
    pieces = each("q{n} = Squeeze(s{n}, one) u{n} = Unsqueeze(q{n}, one)", separator=" ")
    nodes = f"{each('s{n}')} = Split<axis = 1, num_outputs = {WIDTH}>(x) {pieces} y = Concat<axis = 1>({each('u{n}')})"
    result = shrunk(model_of(f"g (float[N,{WIDTH}] x) => (float[N,{WIDTH}] y) <int64[1] one = {{1}}> {{ {nodes} }}"))
    assert [node.op_type for node in result.graph.node] == ["Identity"]


def test_domains_go_with_their_functions():
    imports = each('"d{n}" : 1')
    calls = each("v{next} = d{n}.F(v{n})", separator=" ")
    functions = each('<domain: "d{n}", opset_import: ["" : 18]> F (a) => (b) {{ b = Sin(a) }}', separator=" ")
    header = f'<ir_version: 10, opset_import: ["" : 18, {imports}]>'
    model = onnx.parser.parse_model(f"{header} g (float[2] v0) => (float[2] v{WIDTH}) {{ {calls} }} {functions}")
    result = shrunk(model)
    assert len(result.opset_import) == 1 and not result.functions
