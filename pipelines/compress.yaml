version: 1
description: Shrink, and choose a format for each layer within a budget of loss
# Give --samples=DIR, and a budget such as --max-kl=0.01. For speed rather than size: --set compress.goal=speed
passes:
  - include: shrink
  - compress
  - dedup-weights
  - dead-node-elim
