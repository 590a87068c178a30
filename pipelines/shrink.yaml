version: 1
description: Make the graph as small as it gets, with the same interface, opset and results
passes:
  - freeze-initializers
  - dead-node-elim
  - repeat:
      max: 32
      passes:
        - constant-fold
        - dedup-weights
        - cse
        - dead-node-elim
  - infer-shapes
