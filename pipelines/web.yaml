version: 1
description: Make a repository for Transformers.js of a folder, with each model in five precisions
target: webgpu
passes:
  - include: shrink
  - fuse-decoder: {cache: appended, if-possible: true}
  - include: transformer
  - write-samples: {if-possible: true}
  - dedup-weights: {transposed: true}
variants:
  _q4:
    passes: [compress: {format: w4, all-layers: true}, dedup-weights, dead-node-elim]
  _q4f16:
    from: _q4
    passes: [narrow-floats: {caches: true}, simplify: {patterns: drop-cast}, dead-node-elim]
  _fp16:
    passes: [narrow-floats: {caches: true}, simplify: {patterns: drop-cast}, dead-node-elim]
  # Browsers run this one on the CPU.
  _quantized:
    target: onnxruntime
    passes: [compress: dynamic-int8, dedup-weights, dead-node-elim]
