version: 1
description: Shrink, move to opset 23, and fuse attention, rotary embeddings, normalizations and Gelu
passes:
  - include: shrink
  - convert-opset: {to: 23, at-least: true}
  # The new opset lets shrink's own patterns fuse the normalizations and Gelu.
  - include: shrink
  - simplify: {patterns: transformer}
  - include: shrink
