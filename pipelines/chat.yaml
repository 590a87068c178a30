version: 1
description: Make a folder for onnxruntime-genai of a decoder, with 4-bit weights and a shared 8-bit cache
# With --max-kl, each layer gets the smallest of the formats that the budget allows.
target: genai
passes:
  - include: shrink
  - fuse-decoder: {if-possible: true}
  - include: transformer
  - write-samples
  - compress:
      format: w4
      symmetric: true
      all-layers: true
      common-tokens: 4096
      wide-values: true
      half-scales: true
      hold-out: 0
      formats: [w4, w8, float]
  - quantize-cache: {if-possible: true}
  - last-token
  - dedup-weights
  - dead-node-elim
