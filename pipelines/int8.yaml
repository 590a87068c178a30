version: 1
description: Shrink, and quantize statically to 8 bits
# Give the samples with --samples=DIR
passes:
  - include: shrink
  - convert-opset: {to: 13, at-least: true}
  - quantize
  - dedup-weights
  - dead-node-elim
