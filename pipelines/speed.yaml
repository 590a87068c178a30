version: 1
description: Shrink, save work, and give each layer the form that is fastest in the target's runtime
# With --samples=DIR it times at their sizes.
passes:
  - include: shrink
  - tune: {alternatives: less-work, keep-ties: true}
  - tune
