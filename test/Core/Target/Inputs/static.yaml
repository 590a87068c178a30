extends: onnxruntime
needs: [static-shapes]
