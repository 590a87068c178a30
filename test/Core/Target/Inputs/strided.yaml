only: [Conv]
operators:
  Conv: {attributes: {strides: [2], kernel_shape: [3]}}
