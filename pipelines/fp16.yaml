version: 1
description: Shrink, and convert weights and arithmetic to float16
# With --samples=DIR it measures the ranges. For bfloat16: --set narrow-floats.to=bfloat16
passes:
  - include: shrink
  - dedup-weights: {transposed: true}
  - narrow-floats
  - simplify: {patterns: drop-cast}
  - dead-node-elim
