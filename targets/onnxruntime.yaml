# Written by tools/targets/probe.py from 2416 probes on a CPU.
version: 2
name: ONNX Runtime
runtime-version: 1.32.0
backend: onnxruntime
opsets: [7, 28]
ir-version: 14
needs: []
quirks: [where-drops-sign-of-zero, loop-always-reads-condition, uneven-average-pool-pads, naive-sums, split-to-sequence-squeezes, grouped-attention-shares-mask, attention-needs-full-mask, attention-drops-lowest-mask, gather-loses-strings, refuses-moved-int8, crashes-on-transposed-halves, slow-narrow-gather]
fusions: [spelt-out-activations, quantized-nodes, last-axis-reductions]
slow-formats: []
kernels: onnxruntime
operators:
  Abs: true
  Acos:
    except:
      - {type: double}
  Acosh:
    except:
      - {type: double}
  Add: true
  Affine: true
  AffineGrid: true
  And: true
  ArgMax: true
  ArgMin: true
  Asin:
    except:
      - {type: double}
  Asinh:
    except:
      - {type: double}
  Atan:
    except:
      - {type: double}
  Atanh:
    except:
      - {type: double}
  Attention: true
  AveragePool:
    except:
      - {type: double}
  BatchNormalization: true
  BitCast: true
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
      - {type: [bool, double, int32, int64, int8, uint8]}
  Compress: true
  Concat: true
  ConcatFromSequence: true
  ConstantOfShape: true
  Conv:
    except:
      - {type: double}
  ConvInteger: true
  ConvTranspose:
    except:
      - {type: double}
  Cos: true
  Cosh:
    except:
      - {type: double}
  Crop: true
  CumProd: true
  CumSum: true
  DFT: true
  DeformConv: true
  DepthToSpace:
    except:
      - {type: [bool, int32, int64]}
  DequantizeLinear:
    except:
      - {opsets: [28, 28]}
  Det:
    except:
      - {type: double}
  Div: true
  Dropout: true
  DynamicQuantizeLinear: true
  DynamicSlice: true
  Einsum:
    slow: true
    except:
      - {type: [int8, uint8]}
  Elu:
    except:
      - {type: double}
  Equal: true
  Erf:
    except:
      - {type: double}
  Exp: true
  Expand: true
  EyeLike:
    except:
      - {type: [bool, int8, uint8]}
  Flatten: true
  Floor: true
  GRU:
    except:
      - {type: double}
      - {attributes: {layout: 1}}
  Gather: true
  GatherElements: true
  GatherND: true
  Gelu:
    except:
      - {type: double}
  Gemm:
    except:
      - {type: [int32, int64]}
  GlobalAveragePool:
    except:
      - {type: double}
  GlobalLpPool:
    except:
      - {opsets: [22, 28]}
      - {type: double}
  GlobalMaxPool:
    except:
      - {type: double}
  Greater: true
  GreaterOrEqual: true
  GridSample: true
  GroupNormalization: true
  HammingWindow: true
  HannWindow: true
  HardSigmoid:
    except:
      - {type: double}
  HardSwish:
    except:
      - {type: double}
  Hardmax:
    except:
      - {type: double}
  Identity: true
  If: true
  ImageScaler: true
  InstanceNormalization:
    except:
      - {type: double}
  IsInf: true
  IsNaN: true
  LRN:
    except:
      - {type: double}
  LSTM:
    except:
      - {type: double}
      - {attributes: {layout: 1}}
  LayerNormalization: true
  LeakyRelu:
    except:
      - {type: double}
  Less: true
  LessOrEqual: true
  Log: true
  LogSoftmax: true
  Loop: true
  LpNormalization: true
  LpPool:
    except:
      - {type: double}
  MatMul: true
  MatMulInteger: true
  Max: true
  MaxPool: true
  MaxRoiPool:
    except:
      - {opsets: [22, 28]}
  MaxUnpool:
    except:
      - {type: double}
  Mean:
    except:
      - {type: double}
  MeanVarianceNormalization: true
  MelWeightMatrix: true
  MemcpyFromHost: true
  MemcpyToHost: true
  Min: true
  Mish:
    except:
      - {type: double}
  Mod: true
  Mul: true
  Multinomial: true
  Neg: true
  NegativeLogLikelihoodLoss: true
  NonMaxSuppression: true
  NonZero: true
  Not: true
  OneHot: true
  Optional: true
  OptionalGetElement: true
  OptionalHasElement: true
  Or: true
  PRelu:
    except:
      - {type: [double, int32, int64]}
  Pad: true
  ParametricSoftplus: true
  Pow: true
  QLinearConv: true
  QLinearMatMul: true
  QuantizeLinear:
    except:
      - {opsets: [28, 28]}
  RMSNormalization: true
  RNN:
    except:
      - {type: double}
      - {attributes: {layout: 1}}
  RandomNormal: true
  RandomNormalLike: true
  RandomUniform: true
  RandomUniformLike: true
  Range: true
  Reciprocal: true
  ReduceL1: true
  ReduceL2: true
  ReduceLogSum: true
  ReduceLogSumExp: true
  ReduceMax: true
  ReduceMean: true
  ReduceMin: true
  ReduceProd: true
  ReduceSum: true
  ReduceSumSquare: true
  RegexFullMatch: true
  Relu:
    except:
      - {type: int64}
  Reshape: true
  Resize:
    except:
      - {type: [double, int64]}
  ReverseSequence: true
  RoiAlign:
    except:
      - {opsets: [22, 28]}
  RotaryEmbedding: true
  Round: true
  STFT: true
  Scale: true
  ScaledTanh: true
  Scan: true
  Scatter: true
  ScatterElements:
    except:
      - {type: [float16, bfloat16], attributes: {reduction: {not: none}}}
  ScatterND:
    except:
      - {type: [float16, bfloat16], attributes: {reduction: {not: none}}}
  Selu:
    except:
      - {type: double}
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
  Sinh:
    except:
      - {type: double}
  Size: true
  Slice: true
  Softmax: true
  SoftmaxCrossEntropyLoss: true
  Softplus:
    except:
      - {type: double}
  Softsign:
    except:
      - {type: double}
  SpaceToDepth:
    except:
      - {type: [bool, int32, int64]}
  Split: true
  SplitToSequence: true
  Sqrt: true
  Squeeze: true
  StringConcat: true
  StringNormalizer: true
  StringSplit: true
  Sub: true
  Sum: true
  Swish: true
  Tan:
    except:
      - {type: double}
  Tanh: true
  TensorScatter: true
  TfIdfVectorizer: true
  ThresholdedRelu:
    except:
      - {type: double}
  Tile: true
  TopK: true
  Transpose: true
  Trilu:
    except:
      - {type: [int8, uint8]}
  Unique: true
  Unsqueeze: true
  Upsample:
    except:
      - {type: [bool, double, int64]}
  Where:
    except:
      - {operands: {1: {type: bool}}}
  Xor: true
  ai.onnx.ml.ArrayFeatureExtractor: true
  ai.onnx.ml.Binarizer: true
  ai.onnx.ml.CastMap: true
  ai.onnx.ml.CategoryMapper: true
  ai.onnx.ml.DictVectorizer: true
  ai.onnx.ml.FeatureVectorizer: true
  ai.onnx.ml.Imputer: true
  ai.onnx.ml.LabelEncoder: true
  ai.onnx.ml.LinearClassifier: true
  ai.onnx.ml.LinearRegressor: true
  ai.onnx.ml.Normalizer: true
  ai.onnx.ml.OneHotEncoder: true
  ai.onnx.ml.SVMClassifier: true
  ai.onnx.ml.SVMRegressor: true
  ai.onnx.ml.Scaler: true
  ai.onnx.ml.TreeEnsemble: true
  ai.onnx.ml.TreeEnsembleClassifier: true
  ai.onnx.ml.TreeEnsembleRegressor: true
  ai.onnx.ml.ZipMap: true
  com.microsoft.Attention: true
  com.microsoft.AttnLSTM: true
  com.microsoft.BeamSearch: true
  com.microsoft.BiasGelu: true
  com.microsoft.BifurcationDetector: true
  com.microsoft.BranchwiseRMSNorm: true
  com.microsoft.CDist: true
  com.microsoft.CausalConvWithState: true
  com.microsoft.ConvTransposeWithDynamicPads: true
  com.microsoft.CropAndResize: true
  com.microsoft.DecoderMaskedMultiHeadAttention: true
  com.microsoft.DequantizeLinear: true
  com.microsoft.DynamicQuantizeLSTM: true
  com.microsoft.DynamicQuantizeMatMul: true
  com.microsoft.DynamicTimeWarping: true
  com.microsoft.EmbedLayerNormalization: true
  com.microsoft.EngramGate: true
  com.microsoft.ExpandDims: true
  com.microsoft.FastGelu: true
  com.microsoft.FusedConv: true
  com.microsoft.FusedGemm: true
  com.microsoft.FusedMatMul: true
  com.microsoft.GatedAdd: true
  com.microsoft.GatedDeltaNet: true
  com.microsoft.GatedRMSNorm: true
  com.microsoft.GatherBlockQuantized: true
  com.microsoft.GatherND: true
  com.microsoft.GatherPacked: true
  com.microsoft.Gelu: true
  com.microsoft.GreedySearch: true
  com.microsoft.GridSample: true
  com.microsoft.GroupQueryAttention: true
  com.microsoft.HyperConnectionPostMix: true
  com.microsoft.HyperConnectionPreMix: true
  com.microsoft.Inverse: true
  com.microsoft.LinearAttention: true
  com.microsoft.LinearAttentionGate: true
  com.microsoft.MRotaryEmbedding: true
  com.microsoft.MatMulBnb4: true
  com.microsoft.MatMulFpQ4: true
  com.microsoft.MatMulInteger16: true
  com.microsoft.MatMulIntegerToFloat: true
  com.microsoft.MatMulNBits: true
  com.microsoft.MaxpoolWithMask: true
  com.microsoft.MoE: true
  com.microsoft.MoEGroupRouter: true
  com.microsoft.MultiHeadAttention: true
  com.microsoft.MurmurHash3: true
  com.microsoft.NGramHashMapping: true
  com.microsoft.NGramRepeatBlock: true
  com.microsoft.NhwcMaxPool: true
  com.microsoft.Pad: true
  com.microsoft.QAttention: true
  com.microsoft.QEmbedLayerNormalization: true
  com.microsoft.QGemm: true
  com.microsoft.QLinearAdd: true
  com.microsoft.QLinearAveragePool: true
  com.microsoft.QLinearConcat: true
  com.microsoft.QLinearConv: true
  com.microsoft.QLinearGlobalAveragePool: true
  com.microsoft.QLinearLeakyRelu: true
  com.microsoft.QLinearMul: true
  com.microsoft.QLinearSigmoid: true
  com.microsoft.QLinearSoftmax: true
  com.microsoft.QLinearWhere: true
  com.microsoft.QMoE: true
  com.microsoft.QuantizeLinear: true
  com.microsoft.QuickGelu: true
  com.microsoft.Range: true
  com.microsoft.RotaryEmbedding: true
  com.microsoft.SampleOp: true
  com.microsoft.Sampling: true
  com.microsoft.ScaledSiLU: true
  com.microsoft.SkipLayerNormalization: true
  com.microsoft.SkipSimplifiedLayerNormalization: true
  com.microsoft.SparseAttention: true
  com.microsoft.SparseToDenseMatMul: true
  com.microsoft.Tokenizer: true
  com.microsoft.TransposeMatMul: true
  com.microsoft.Trilu: true
  com.microsoft.UnfoldTensor: true
  com.microsoft.Unique: true
  com.microsoft.VarlenCausalConvWithState: true
  com.microsoft.VarlenNGramHashMapping: true
  com.microsoft.WhisperBeamSearch: true
  com.microsoft.WordConvEmbedding: true
