version: 1
target: onnxruntime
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
  - {infer-shapes: {name-dims: false}}
  - {compress: {min-snr: 25, samples: /home/user/samples, choices: {first: "w8/64", y: "w8/64"}}}
  - dedup-weights
  - dead-node-elim
  - legalize
