# The facts are from NVIDIA's table of the ONNX operators that TensorRT 10.15 takes. No probe has run in it.
version: 2
name: TensorRT
runtime-version: "10.15"
tested: false
opsets: [9, 24]
# It computes in float what is double.
types: [float, float16, bfloat16, double, int32, int64, bool, int8, int4, float8e4m3fn, float4e2m1]
input-types: [uint8]
# Nothing shows that it is free of these, and assuming them only leaves some rewrites out.
quirks: [where-drops-sign-of-zero, loop-always-reads-condition, uneven-average-pool-pads, naive-sums, split-to-sequence-squeezes, grouped-attention-shares-mask, attention-needs-full-mask, attention-drops-lowest-mask, slow-narrow-gather]
fusions: [spelt-out-activations, quantized-nodes, last-axis-reductions]
operators:
  Abs: {types: &numbers [float, float16, bfloat16, double, int32, int64]}
  Acos: {types: &floats [float, float16, bfloat16, double]}
  Acosh: {types: *floats}
  Add: {types: *numbers}
  And: true
  ArgMax: {types: *numbers}
  ArgMin: {types: *numbers}
  Asin: {types: *floats}
  Asinh: {types: *floats}
  Atan: {types: *floats}
  Atanh: {types: *floats}
  Attention:
    types: *floats
    ranks: [4]
    attributes: {softcap: 0}
    except:
      - {operands: {3: {rank: {not: 4}}}}
      - {operands: {4: {is: present}}}
      - {operands: {6: {is: present}}}
      - {results: {not: 1}}
  AveragePool: {types: *floats, ranks: [4, 5], attributes: {dilations: 1}}
  BatchNormalization: {types: *floats}
  BlackmanWindow: true
  Cast: true
  CastLike: true
  Ceil: {types: *floats}
  Celu: {types: *floats}
  Clip: {types: *floats}
  Concat: {types: &plain [float, float16, bfloat16, double, int32, int64, bool]}
  ConstantOfShape: true
  Conv: {types: *floats}
  ConvTranspose: {types: *floats}
  Cos: {types: *floats}
  Cosh: {types: *floats}
  CumSum: {types: *floats, constant: [1]}
  DeformConv: {types: [float, float16], ranks: [3, 4], except: {attributes: {pads: {is: uneven}}}}
  DepthToSpace: {types: *numbers}
  DequantizeLinear:
    types: [int8, int4, float8e4m3fn, float4e2m1]
    except:
      - {operands: {2: {above: 0, below: 0}}}
      - {type: int8, attributes: {block_size: {above: 0}}}
      - {type: int4, attributes: {block_size: {not: [64, 128]}}}
  Div: {types: *numbers}
  Dropout: {constant: [2]}
  Einsum: {types: *floats}
  Elu: {types: *floats}
  Equal: {types: *numbers}
  Erf: {types: *floats}
  Exp: {types: *floats}
  Expand: {types: *plain}
  EyeLike: {except: {is: dynamic}}
  Flatten: {types: *plain}
  Floor: {types: *floats}
  GRU: {types: *floats}
  Gather: {types: *plain}
  GatherElements: {types: *plain}
  GatherND: {types: *plain}
  Gelu: {types: *floats}
  Gemm: {types: *floats}
  GlobalAveragePool: {types: *floats}
  GlobalLpPool: {types: *floats}
  GlobalMaxPool: {types: *floats}
  Greater: {types: *numbers}
  GreaterOrEqual: {types: *numbers}
  GridSample: {types: [float, float16], ranks: [4]}
  GroupNormalization: {types: *floats}
  HammingWindow: true
  HannWindow: true
  HardSigmoid: {types: *floats}
  HardSwish: {types: *floats}
  Hardmax: {types: *floats}
  Identity: {types: *plain}
  If: true
  ImageScaler: {types: *floats}
  InstanceNormalization: {types: *floats}
  IsInf: {types: *floats}
  IsNaN: {types: *numbers}
  LRN: {types: *floats}
  LSTM: {types: *floats, attributes: {input_forget: 0, layout: 0}}
  LayerNormalization: {types: *floats, except: {results: {not: 1}}}
  LeakyRelu: {types: *floats}
  Less: {types: *numbers}
  LessOrEqual: {types: *numbers}
  Log: {types: *floats}
  LogSoftmax: {types: *floats}
  Loop: true
  LpNormalization: {types: *floats}
  LpPool: {types: *floats, ranks: [4, 5], attributes: {dilations: 1}}
  MatMul: {types: *floats}
  Max: {types: *numbers}
  MaxPool: {types: *floats, ranks: [4, 5], attributes: {dilations: 1}, except: {results: 2}}
  Mean: {types: *numbers}
  MeanVarianceNormalization: {types: *floats}
  Min: {types: *numbers}
  Mish: {types: *floats}
  Mod: {types: *numbers}
  Mul: {types: *numbers}
  Neg: {types: *numbers}
  NonMaxSuppression: true
  NonZero: {types: *floats}
  Not: true
  OneHot: {constant: [1]}
  Or: true
  PRelu: {types: *floats}
  Pad: {types: *numbers}
  ParametricSoftplus: {types: *floats}
  Pow: {types: *numbers}
  QuantizeLinear:
    except:
      - {operands: {2: {above: 0, below: 0}}}
      - {operands: {2: {type: {not: [int8, int4, float8e4m3fn, float4e2m1]}}}}
  RMSNormalization: {types: *floats}
  RNN: {types: *floats}
  RandomNormal: true
  RandomNormalLike: true
  RandomUniform: true
  RandomUniformLike: true
  Range: {types: *numbers}
  Reciprocal: {types: *floats}
  ReduceL1: {types: *numbers, constant: [1]}
  ReduceL2: {types: *numbers, constant: [1]}
  ReduceLogSum: {types: *numbers, constant: [1]}
  ReduceLogSumExp: {types: *numbers, constant: [1]}
  ReduceMax: {types: *numbers, constant: [1]}
  ReduceMean: {types: *numbers, constant: [1]}
  ReduceMin: {types: *numbers, constant: [1]}
  ReduceProd: {types: *numbers, constant: [1]}
  ReduceSum: {types: *numbers, constant: [1]}
  ReduceSumSquare: {types: *numbers, constant: [1]}
  Relu: {types: *numbers}
  Reshape: {types: *plain}
  Resize:
    types: *floats
    attributes:
      antialias: 0
      coordinate_transformation_mode: [align_corners, asymmetric, half_pixel, pytorch_half_pixel, tf_half_pixel_for_nn]
      keep_aspect_ratio_policy: stretch
      mode: [linear, nearest]
    except: {attributes: {axes: {is: present}}, operands: {2: {is: computed}}}
  ReverseSequence: {types: *plain}
  RoiAlign: {types: *floats}
  RotaryEmbedding: {types: *floats}
  Round: {types: *floats}
  STFT: {types: [float], constant: [1, 2]}
  ScaledTanh: {types: *floats}
  Scan: true
  Scatter: {types: *numbers}
  ScatterElements: {types: *numbers}
  ScatterND: {types: *numbers, attributes: {reduction: none}}
  Selu: {types: *floats}
  Shape: {types: *plain}
  Shrink: {types: *numbers}
  Sigmoid: {types: *floats}
  Sign: {types: *numbers}
  Sin: {types: *floats}
  Sinh: {types: *floats}
  Size: {types: *plain}
  Slice: {types: *plain}
  Softmax: {types: *floats}
  Softplus: {types: *floats}
  Softsign: {types: *floats}
  SpaceToDepth: {types: *numbers}
  Split: {types: *plain}
  Sqrt: {types: *floats}
  Squeeze: {types: *plain, constant: [1]}
  Sub: {types: *numbers}
  Sum: {types: *numbers}
  Tan: {types: *floats}
  Tanh: {types: *floats}
  TensorScatter: {ranks: [4], attributes: {axis: [-2, 2]}}
  ThresholdedRelu: {types: *floats}
  Tile: {types: *plain}
  TopK: {types: *numbers, attributes: {sorted: 1}, except: {operands: {1: {above: 3839}}}}
  Transpose: {types: *plain}
  Trilu: {types: *plain}
  Unsqueeze: {types: *plain, constant: [1]}
  Upsample: {types: *floats}
  Where: {types: *plain}
  Xor: true
