# A profile for an imaginary accelerator. Use it with --target=examples/npu.yaml.
name: Acme NPU
opsets: [11, 13]
max-rank: 4
types: [float, int32, bool]
needs: [static-shapes, no-functions]
only: [Add, Clip, Concat, Div, Exp, Gather, MaxPool, Mul, Pad, ReduceMax, ReduceMean, Relu, Reshape, Sigmoid, Slice,
       Softmax, Sqrt, Sub, Transpose, Unsqueeze, com.acme.Swish]
operators:
  Conv:
    ranks: [4]
    constant: [1, 2]
    except: {attributes: {pads: {is: uneven}}}
  MatMul: {types: [float]}
  Softmax: {except: {attributes: {axis: {is: not-last}}}}
lowerings:
  - name: npu-softsign
    match: y = Softsign(x)
    replace: |
      n = Neg(x)  p = Relu(x)  q = Relu(n)  size = Add(p, q)
      one = Constant<value = float {1}>()  sum = Add(size, one)  y = Div(x, sum)
