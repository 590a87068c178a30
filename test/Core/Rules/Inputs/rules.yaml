version: 1
rules:
  - name: swish
    match: |
      s = Sigmoid(x)
      y = Mul(x, s)
    replace: y = com.acme.Swish(x)
    opsets: {com.acme: 2}
  - name: leaky
    match: y = LeakyRelu<alpha = @slope>(x)
    replace: |
      slope = Constant<value_float = @slope>()
      y = PRelu(x, slope)
    where:
      x: {type: [float], rank: 1}
  - name: first-power
    match: |
      one = Constant<value_float = 1.0>()
      y = Pow(x, one)
    replace: y = Identity(x)
  - name: quarter
    match: y = Div(x, k)
    replace: |
      quarter = Constant<value = float {0.25}>()
      y = Mul(x, quarter)
    where:
      x: {shape: [side, side], constant: false}
      k: {value: 4}
  - name: log-softmax
    match: s = Softmax<axis = -1>(x)  y = Log(s)
    replace: y = LogSoftmax<axis = -1>(x)
  - name: elu
    match: y = Elu(x)
    replace: y = Celu(x)
  - name: butterfly
    match: s = Add(a, b)  d = Sub(a, b)
    replace: s, d = com.acme.Butterfly(a, b)
  - name: knot
    match: f = Floor(x)  y = Max(f, other)
    replace: f, y = com.acme.Knot(x, other)
  - name: pool
    match: y = MaxPool<kernel_shape = [1]>(x)
    replace: y = Identity(x)
