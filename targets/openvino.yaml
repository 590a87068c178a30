# Written by tools/targets/probe.py from 2278 probes on a CPU.
version: 2
name: OpenVINO
runtime-version: 2026.5.1
backend: openvino
opsets: [7, 29]
ir-version: 14
types: [float, float16, double, int8, uint8, int32, int64, bool, int16, uint16, uint32, uint64, int4, uint4]
input-types: []
needs: [no-functions]
quirks: [loop-always-reads-condition, naive-sums, permutation-before-conv, slow-narrow-gather]
fusions: [spelt-out-activations, quantized-nodes, last-axis-reductions]
slow-formats: []
quantization: {placement: layer-inputs}
operators:
  Abs: true
  Acos: true
  Acosh: true
  Add: true
  Affine:
    except:
      - {type: float16}
  AffineGrid:
    except:
      - {type: [double, float16]}
  And: true
  ArgMax: true
  ArgMin: true
  Asin: true
  Asinh: true
  Atan: true
  Atanh: true
  Attention: true
  AveragePool: true
  BatchNormalization: true
  BitShift: true
  BitwiseAnd: true
  BitwiseNot: true
  BitwiseOr: true
  BitwiseXor: true
  BlackmanWindow: true
  Cast: true
  CastLike: true
  Ceil: true
  Celu: true
  CenterCropPad: true
  Clip: true
  Col2Im:
    except:
      - {type: bool}
  Compress: true
  Concat: true
  ConcatFromSequence: true
  ConstantOfShape: true
  Conv: true
  ConvInteger: true
  ConvTranspose: true
  Cos: true
  Cosh: true
  Crop: true
  CumSum: true
  DFT:
    except:
      - {type: double}
      - {attributes: {onesided: 1}}
  DeformConv: true
  DepthToSpace: true
  DequantizeLinear: true
  Div: true
  Dropout: true
  DynamicQuantizeLinear: true
  Einsum: true
  Elu: true
  Equal: true
  Erf: true
  Exp: true
  Expand: true
  EyeLike: true
  Flatten: true
  Floor: true
  GRU: true
  Gather: true
  GatherElements: true
  GatherND: true
  Gelu: true
  Gemm: true
  GlobalAveragePool: true
  GlobalLpPool: true
  GlobalMaxPool: true
  Greater: true
  GreaterOrEqual: true
  GridSample:
    except:
      - {rank: 5}
  GroupNormalization: true
  HammingWindow: true
  HannWindow: true
  HardSigmoid: true
  HardSwish: true
  Hardmax: true
  Identity: true
  If: true
  ImageScaler: true
  InstanceNormalization: true
  IsInf: true
  IsNaN: true
  LRN: true
  LSTM:
    except:
      - {operands: {7: {is: present}}}
      - {attributes: {input_forget: 1}}
  LayerNormalization: true
  LeakyRelu: true
  Less: true
  LessOrEqual: true
  Log: true
  LogSoftmax: true
  Loop:
    except:
      - {holds: Loop}
  LpNormalization: true
  LpPool:
    except:
      - {attributes: {ceil_mode: 1}}
  MatMul: true
  MatMulInteger: true
  Max: true
  MaxPool:
    except:
      - {attributes: {ceil_mode: 1}}
  MaxRoiPool: true
  MaxUnpool: true
  Mean: true
  MeanVarianceNormalization: true
  Min: true
  Mish: true
  Mod: true
  Mul: true
  Neg: true
  NegativeLogLikelihoodLoss: true
  NonMaxSuppression: true
  NonZero: true
  Not: true
  OneHot: true
  Or: true
  PRelu: true
  Pad:
    except:
      - {attributes: {mode: wrap}}
  Pow: true
  QLinearConv:
    except:
      - {operands: {4: {is: several}}}
  QLinearMatMul:
    except:
      - {operands: {4: {is: several}}}
  QuantizeLinear: true
  RMSNormalization: true
  RNN: true
  Range: true
  Reciprocal: true
  ReduceL1:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceL2:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceLogSum:
    except:
      - {type: [int32, int64]}
  ReduceLogSumExp:
    except:
      - {type: [int32, int64]}
  ReduceMax:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceMean:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceMin:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceProd:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceSum:
    except:
      - {rank: 3, attributes: {keepdims: 0}}
  ReduceSumSquare: true
  Relu: true
  Reshape: true
  Resize:
    except:
      - {attributes: {mode: linear, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: cubic, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: floor, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: ceil, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_floor, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_ceil, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {antialias: 1}}
      - {attributes: {exclude_outside: 1}}
      - {attributes: {keep_aspect_ratio_policy: [not_larger, not_smaller]}}
      - {attributes: {coordinate_transformation_mode: tf_crop_and_resize}}
  ReverseSequence: true
  RoiAlign:
    except:
      - {attributes: {mode: max}}
  RotaryEmbedding: true
  Round: true
  STFT: true
  Scan: true
  Scatter: true
  ScatterElements: true
  ScatterND: true
  Selu: true
  SequenceAt: true
  SequenceConstruct: true
  SequenceEmpty: true
  SequenceErase: true
  SequenceInsert: true
  SequenceLength: true
  Shape: true
  Shrink: true
  Sigmoid: true
  Sign: true
  SimplifiedLayerNormalization: true
  Sin: true
  Sinh: true
  Size: true
  Slice:
    except:
      - {operands: {3: {is: computed}}}
  Softmax: true
  SoftmaxCrossEntropyLoss: true
  Softplus: true
  Softsign: true
  SpaceToDepth: true
  Split: true
  SplitToSequence: true
  Sqrt: true
  Squeeze: true
  Sub:
    except:
      - {type: uint8}
  Sum: true
  Swish: true
  Tan: true
  Tanh: true
  TensorScatter: true
  ThresholdedRelu: true
  Tile: true
  TopK: true
  Transpose: true
  Trilu: true
  Unique: true
  Unsqueeze:
    except:
      - {operands: {1: {is: computed}}}
  Upsample:
    except:
      - {type: bool}
  Where: true
  Xor: true
  ai.onnx.ml.Normalizer:
    except:
      - {attributes: {norm: MAX}}
  com.microsoft.Attention:
    except:
      - {attributes: {scale: {is: present}}}
  com.microsoft.BiasGelu: true
  com.microsoft.DequantizeLinear: true
  com.microsoft.DynamicQuantizeMatMul: true
  com.microsoft.EmbedLayerNormalization:
    except:
      - {results: 3}
  com.microsoft.FastGelu: true
  com.microsoft.FusedConv: true
  com.microsoft.FusedGemm: true
  com.microsoft.FusedMatMul:
    except:
      - {attributes: {transBatchA: 1}}
      - {attributes: {transBatchB: 1}}
  com.microsoft.GatherBlockQuantized:
    except:
      - {operands: {2: {is: computed}}}
  com.microsoft.Gelu: true
  com.microsoft.MatMulIntegerToFloat: true
  com.microsoft.MatMulNBits:
    except:
      - {operands: {1: {is: computed}}}
  com.microsoft.MultiHeadAttention: true
  com.microsoft.QuantizeLinear: true
  com.microsoft.QuickGelu:
    except:
      - {type: float16}
  com.microsoft.SkipLayerNormalization: true
  com.microsoft.SkipSimplifiedLayerNormalization:
    except:
      - {results: [2, 3, 4]}
  com.microsoft.Trilu: true
