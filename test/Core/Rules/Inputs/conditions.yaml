# One rule for each condition. They need not keep the results.
- name: same-shape
  match: y = Add(a, b)
  replace: y = Sum(a, b)
  where: {a: {same-shape-as: b}}
- name: same-type
  match: y = Pow(a, b)
  replace: y = Mul(a, b)
  where: {a: {same-type-as: b}}
- name: no-broadcast
  match: y = Sub(a, b)
  replace: y = Max(a, b)
  where: {a: {broadcast: false}}
- name: one-use
  match: |
    e = Exp(x)
    y = Log(e)
  replace: y = Identity(x)
  where: {e: {one-use: true}}
- name: elements
  match: y = Div(a, b)
  replace: y = Min(a, b)
  where: {b: {above: 0, at-most: 4, not: [3]}}
- name: number-attribute
  match: y = Elu<alpha = @alpha>(x)
  replace: y = Relu(x)
  where: {"@alpha": {below: 0.5}}
- name: word-attribute
  match: y = DepthToSpace<blocksize = 1, mode = @mode>(x)
  replace: y = Identity(x)
  where: {mode: {one-of: [CRD]}}
- name: last-axis
  match: y = Hardmax<axis = @axis>(x)
  replace: y = Softmax(x)
  where: {axis: {last-axis-of: x}}
- name: opset
  match: y = Sin(x)
  replace: y = Cos(x)
  where: {opset: {at-least: 14}}
