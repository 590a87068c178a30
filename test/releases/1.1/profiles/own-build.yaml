version: 1
name: Own build
kernels: onnxruntime
quirks: [permutation-before-conv]
only: [Add, AveragePool, MatMul, Pad, Relu]
