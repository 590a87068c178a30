version: 1
description: Shrink, and store the weights in blocks of 4 bits
# With --samples=DIR it loses less.
passes:
  - include: shrink
  - compress: w4
  - dedup-weights
  - dead-node-elim
