# The facts are from NVIDIA's table of the ONNX operators that TensorRT 10.15 takes. No probe has run in it.
version: 1
name: TensorRT
runtime-version: "10.15"
tested: false
opsets: [9, 24]
# It computes in float what is double.
types: [float, float16, bfloat16, double, int32, int64, bool, int8, int4, float8e4m3fn, float4e2m1]
input-types: [uint8]
operators:
  Abs: {types: &numbers [float, float16, bfloat16, double, int32, int64]}
  Acos: {types: &reals [float, float16, bfloat16, double]}
  Acosh: {types: *reals}
  Add: {types: *numbers}
  And: true
  ArgMax: {types: *numbers}
  ArgMin: {types: *numbers}
  Asin: {types: *reals}
  Asinh: {types: *reals}
  Atan: {types: *reals}
  Atanh: {types: *reals}
  Attention:
    types: *reals
    ranks: [4]
    attributes: {softcap: 0}
    except:
      - {operands: {3: {rank: {not: 4}}}}
      - {operands: {4: {is: present}}}
      - {operands: {6: {is: present}}}
      - {results: {not: 1}}
  AveragePool: {types: *reals, ranks: [4, 5], attributes: {dilations: 1}}
  BatchNormalization: {types: *reals}
  BlackmanWindow: true
  Cast: true
  CastLike: true
  Ceil: {types: *reals}
  Celu: {types: *reals}
  Clip: {types: *reals}
  Concat: {types: &plain [float, float16, bfloat16, double, int32, int64, bool]}
  ConstantOfShape: true
  Conv: {types: *reals}
  ConvTranspose: {types: *reals}
  Cos: {types: *reals}
  Cosh: {types: *reals}
  CumSum: {types: *reals, constant: [1]}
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
  Einsum: {types: *reals}
  Elu: {types: *reals}
  Equal: {types: *numbers}
  Erf: {types: *reals}
  Exp: {types: *reals}
  Expand: {types: *plain}
  EyeLike: {except: {is: dynamic}}
  Flatten: {types: *plain}
  Floor: {types: *reals}
  GRU: {types: *reals}
  Gather: {types: *plain}
  GatherElements: {types: *plain}
  GatherND: {types: *plain}
  Gelu: {types: *reals}
  Gemm: {types: *reals}
  GlobalAveragePool: {types: *reals}
  GlobalLpPool: {types: *reals}
  GlobalMaxPool: {types: *reals}
  Greater: {types: *numbers}
  GreaterOrEqual: {types: *numbers}
  GridSample: {types: [float, float16], ranks: [4]}
  GroupNormalization: {types: *reals}
  HammingWindow: true
  HannWindow: true
  HardSigmoid: {types: *reals}
  HardSwish: {types: *reals}
  Hardmax: {types: *reals}
  Identity: {types: *plain}
  If: true
  ImageScaler: {types: *reals}
  InstanceNormalization: {types: *reals}
  IsInf: {types: *reals}
  IsNaN: {types: *numbers}
  LRN: {types: *reals}
  LSTM: {types: *reals, attributes: {input_forget: 0, layout: 0}}
  LayerNormalization: {types: *reals, except: {results: {not: 1}}}
  LeakyRelu: {types: *reals}
  Less: {types: *numbers}
  LessOrEqual: {types: *numbers}
  Log: {types: *reals}
  LogSoftmax: {types: *reals}
  Loop: true
  LpNormalization: {types: *reals}
  LpPool: {types: *reals, ranks: [4, 5], attributes: {dilations: 1}}
  MatMul: {types: *reals}
  Max: {types: *numbers}
  MaxPool: {types: *reals, ranks: [4, 5], attributes: {dilations: 1}, except: {results: 2}}
  Mean: {types: *numbers}
  MeanVarianceNormalization: {types: *reals}
  Min: {types: *numbers}
  Mish: {types: *reals}
  Mod: {types: *numbers}
  Mul: {types: *numbers}
  Neg: {types: *numbers}
  NonMaxSuppression: true
  NonZero: {types: *reals}
  Not: true
  OneHot: {constant: [1]}
  Or: true
  PRelu: {types: *reals}
  Pad: {types: *numbers}
  ParametricSoftplus: {types: *reals}
  Pow: {types: *numbers}
  QuantizeLinear:
    except:
      - {operands: {2: {above: 0, below: 0}}}
      - {operands: {2: {type: {not: [int8, int4, float8e4m3fn, float4e2m1]}}}}
  RMSNormalization: {types: *reals}
  RNN: {types: *reals}
  RandomNormal: true
  RandomNormalLike: true
  RandomUniform: true
  RandomUniformLike: true
  Range: {types: *numbers}
  Reciprocal: {types: *reals}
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
    types: *reals
    attributes:
      antialias: 0
      coordinate_transformation_mode: [align_corners, asymmetric, half_pixel, pytorch_half_pixel, tf_half_pixel_for_nn]
      keep_aspect_ratio_policy: stretch
      mode: [linear, nearest]
    except: {attributes: {axes: {is: present}}, operands: {2: {is: computed}}}
  ReverseSequence: {types: *plain}
  RoiAlign: {types: *reals}
  RotaryEmbedding: {types: *reals}
  Round: {types: *reals}
  STFT: {types: [float], constant: [1, 2]}
  ScaledTanh: {types: *reals}
  Scan: true
  Scatter: {types: *numbers}
  ScatterElements: {types: *numbers}
  ScatterND: {types: *numbers, attributes: {reduction: none}}
  Selu: {types: *reals}
  Shape: {types: *plain}
  Shrink: {types: *numbers}
  Sigmoid: {types: *reals}
  Sign: {types: *numbers}
  Sin: {types: *reals}
  Sinh: {types: *reals}
  Size: {types: *plain}
  Slice: {types: *plain}
  Softmax: {types: *reals}
  Softplus: {types: *reals}
  Softsign: {types: *reals}
  SpaceToDepth: {types: *numbers}
  Split: {types: *plain}
  Sqrt: {types: *reals}
  Squeeze: {types: *plain, constant: [1]}
  Sub: {types: *numbers}
  Sum: {types: *numbers}
  Tan: {types: *reals}
  Tanh: {types: *reals}
  TensorScatter: {ranks: [4], attributes: {axis: [-2, 2]}}
  ThresholdedRelu: {types: *reals}
  Tile: {types: *plain}
  TopK: {types: *numbers, attributes: {sorted: 1}, except: {operands: {1: {above: 3839}}}}
  Transpose: {types: *plain}
  Trilu: {types: *plain}
  Unsqueeze: {types: *plain, constant: [1]}
  Upsample: {types: *reals}
  Where: {types: *plain}
  Xor: true
