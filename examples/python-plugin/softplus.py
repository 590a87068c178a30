import onnx_opt


@onnx_opt.pattern("Log")
def fuse_softplus(node: onnx_opt.Node, rewriter: onnx_opt.Rewriter) -> onnx_opt.Value | None:
    """Log(Exp(x) + 1) -> Softplus(x)"""
    found = node.match("Log(Add(Exp(x), 1))")
    if found and found["x"].has_shape_of(node.result):
        return rewriter.create("Softplus", found["x"])
    return None
