version: 1
description: Shrink, and multiply in 8 bits, with the activations scaled row by row at run time
# With --samples=DIR it loses less.
passes:
  - include: shrink
  - compress: dynamic-int8
  - dedup-weights
  - dead-node-elim
