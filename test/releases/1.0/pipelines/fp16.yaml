version: 1
description: Shrink, and convert weights and arithmetic to float16
# For bfloat16: --set narrow-floats.to=bfloat16
passes:
  - include: shrink
  - narrow-floats
  - simplify: {patterns: drop-cast}
  - dead-node-elim
