# None is refuted.
- name: negate-twice
  match: |
    n = Neg(x)
    y = Neg(n)
  replace: y = Identity(x)
- name: subtract-again
  match: |
    s = Add(x, z)
    y = Sub(s, z)
  replace: y = Identity(x)
  where: {x: {type: [int32, int64], broadcast: false}}
- name: common-divisor
  match: |
    p = Div(a, c)
    q = Div(b, c)
    y = Add(p, q)
  replace: |
    s = Add(a, b)
    y = Div(s, c)
  where: {c: {type: [float, double], constant: true, at-least: 1}}
- name: softmax
  match: |
    e = Exp(x)
    s = ReduceSum(e, axes)
    y = Div(e, s)
  replace: y = Softmax(x)
  where: {axes: {last-axis-of: x}}
- name: leaky-as-max
  match: y = LeakyRelu<alpha = @slope>(x)
  replace: |
    slope = Constant<value_float = @slope>()
    s = Mul(x, slope)
    y = Max(x, s)
  where: {x: {type: float}, slope: {at-most: 1}}
- name: de-morgan
  match: |
    p = Not(a)
    q = Not(b)
    y = And(p, q)
  replace: |
    o = Or(a, b)
    y = Not(o)
- name: relu-before-transpose
  match: |
    t = Transpose<perm = @perm>(x)
    y = Relu(t)
  replace: |
    r = Relu(x)
    y = Transpose<perm = @perm>(r)
