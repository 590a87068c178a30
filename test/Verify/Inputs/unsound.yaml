# Each is refuted.
- name: cancel-factor
  match: |
    p = Mul(x, c)
    y = Div(p, c)
  replace: y = Identity(x)
- name: common-divisor
  match: |
    p = Div(a, c)
    q = Div(b, c)
    y = Add(p, q)
  replace: |
    s = Add(a, b)
    y = Div(s, c)
- name: softmax
  match: |
    e = Exp(x)
    s = ReduceSum(e, axes)
    y = Div(e, s)
  replace: y = Softmax(x)
- name: relu6
  match: |
    low = Constant<value = float {0}>()
    high = Constant<value = float {6}>()
    y = Clip(x, low, high)
  replace: y = Relu(x)
- name: root-of-square
  match: |
    s = Mul(x, x)
    y = Sqrt(s)
  replace: y = Identity(x)
- name: subtract-again
  match: |
    s = Add(x, z)
    y = Sub(s, z)
  replace: y = Identity(x)
  where: {x: {type: [int32, int64]}}
- name: leaky-as-max
  match: y = LeakyRelu<alpha = @slope>(x)
  replace: |
    slope = Constant<value_float = @slope>()
    s = Mul(x, slope)
    y = Max(x, s)
  where: {x: {type: float}}
- name: transpose-twice
  match: |
    t = Transpose<perm = @perm>(x)
    y = Transpose<perm = @perm>(t)
  replace: y = Identity(x)
- name: cast-through
  match: |
    t = Cast<to = @middle>(x)
    y = Cast<to = @last>(t)
  replace: y = Cast<to = @last>(x)
- name: softmax-by-default
  match: y = Softmax<axis = -1>(x)
  replace: y = Softmax(x)
- name: not-less
  match: |
    l = Less(a, b)
    y = Not(l)
  replace: y = Greater(a, b)
- name: max-of-negated
  match: |
    n = Neg(x)
    y = ReduceMax(n)
  replace: |
    m = ReduceMax(x)
    y = Neg(m)
- name: equal-in-int32
  match: y = Equal(a, b)
  replace: |
    c = Cast<to = 6>(a)
    d = Cast<to = 6>(b)
    y = Equal(c, d)
  where: {a: {type: int64}}
- name: add-in-halves
  match: y = Add(a, b)
  replace: |
    c = Cast<to = 10>(a)
    d = Cast<to = 10>(b)
    s = Add(c, d)
    y = Cast<to = 1>(s)
  where: {a: {type: float}}
- name: large-window
  match: y = AveragePool<kernel_shape = @kernel>(x)
  replace: y = MaxPool<kernel_shape = @kernel>(x)
  where: {kernel: {at-least: 13}}
- name: heads-without-transposing
  match: |
    r = Reshape(x, target)
    y = Transpose<perm = [0, 2, 1, 3]>(r)
  replace: |
    other = Constant<value_ints = [1, 3, 7, 2]>()
    y = Reshape(x, other)
  where: {target: {value: [1, 7, 3, 2]}}
