extends: onnxruntime
operators: {Gelu: {slow: true}, Exp: {slow: true}}
