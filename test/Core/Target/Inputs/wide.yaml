extends: onnxruntime
operators: {Add: {types: [float, int64]}}
