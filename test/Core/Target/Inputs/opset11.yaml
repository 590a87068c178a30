extends: onnxruntime
opsets: [11, 11]
ir-version: 6
