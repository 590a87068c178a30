extends: onnxruntime
max-rank: 4
