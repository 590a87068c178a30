version: 1
description: The transformer preset, and then fusions into ONNX Runtime's own operators
# The build puts this file beside the plugin.
plugins: [./libOrtFusions.so]
passes:
  - include: transformer
  - simplify: {patterns: onnxruntime}
