extends: onnxruntime
needs: [no-int64, no-double]
