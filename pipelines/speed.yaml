version: 1
description: Shrink, save work, and give each layer the form that is fastest in the target's runtime
# With --samples=DIR it times at their sizes.
passes:
  - include: shrink
  # This leaves a classifier's last layer with the single query that the next step looks for.
  - tune: {alternatives: compute-picked-only, keep-ties: true}
  - tune: {alternatives: less-work, keep-ties: true}
  - tune
