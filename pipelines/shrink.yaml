version: 1
description: Make the graph as small as it gets, with the same interface, opset and results
passes:
  - freeze-initializers
  - dead-node-elim
  - inline-functions
  - repeat:
      max: 32
      passes:
        - constant-fold
        - cse
        - simplify
        - rebuild-shapes
        - dedup-weights
        - dead-node-elim
  - settle-lengths
  # Named dims lead ONNX Runtime to fuse SkipLayerNormalization, which is no faster on a CPU than its parts.
  - infer-shapes: {name-dims: false}
