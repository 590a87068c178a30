version: 1
description: Shrink, and fuse attention, rotary embeddings, normalizations and Gelu, moving to opset 23 for them
passes:
  - include: shrink
  # A model in which nothing would be fused keeps its opset.
  - only-if-it-enables:
      patterns: [fuse-attention, fuse-rotary-embedding, fuse-normalization, fuse-gelu]
      passes:
        - convert-opset: {to: 23, at-least: true}
        # The new opset lets shrink's own patterns fuse the normalizations and Gelu.
        - include: shrink
        - simplify: {patterns: transformer}
        - include: shrink
