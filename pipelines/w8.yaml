version: 1
description: Shrink, and store the weights in 8 bits
# With --samples=DIR it loses less.
passes:
  - include: shrink
  - compress: w8
  - dedup-weights
  - dead-node-elim
