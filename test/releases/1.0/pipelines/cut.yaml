version: 1
description: Cut out a piece, rename and reshape its interface, infer its shapes and shrink it
# Give each step its options with --set, as in --set 'extract-subgraph.outputs=[features]'.
passes:
  - extract-subgraph
  # Without any option, rename-io would number the inputs and outputs.
  - rename-io: {inputs: {}, outputs: {}}
  - fix-dims
  - infer-shapes
  - include: shrink
