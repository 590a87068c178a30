# Written by tools/targets/probe.py from 1934 probes on a CPU.
version: 2
name: QNN
runtime-version: 2.7.0
backend: qnn
opsets: [7, 28]
ir-version: 14
types: [float, float16, double, int8, uint8, int32, int64, bool, uint32]
input-types: []
max-rank: 5
falls-back-to-cpu: true
precision: 0.01
needs: [static-shapes]
quirks: [loop-always-reads-condition, naive-sums, split-to-sequence-squeezes, cast-rounds, slow-narrow-gather]
fusions: [spelt-out-activations, quantized-nodes, last-axis-reductions]
slow-formats: []
quantization: {placement: every-node, 16-bit-activations: true}
operators:
  Abs:
    except:
      - {type: [int8, uint8]}
  Add:
    except:
      - {type: [int8, uint8]}
  And:
    fails:
      - {rank: 5}
  ArgMax:
    except:
      - {type: [int8, uint8]}
      - {attributes: {select_last_index: 1}}
    fails:
      - {rank: 5}
  ArgMin:
    except:
      - {type: [int32, int64, int8, uint8]}
      - {attributes: {select_last_index: 1}}
    fails:
      - {rank: 5}
  Atan: true
  Attention:
    except:
      - {operands: {3: {type: bool}}}
    fails:
      - {type: double}
      - {operands: {4: {is: present}}}
      - {operands: {4: {is: present}}, attributes: {is_causal: 1}}
      - {results: 4}
  AveragePool:
    except:
      - {attributes: {dilations: {above: 1}}}
    fails:
      - {attributes: {ceil_mode: 1}}
      - {attributes: {count_include_pad: 1}}
      - {attributes: {count_include_pad: 1, ceil_mode: 1}}
  BatchNormalization:
    except:
      - {rank: 5}
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
      - {operands: {3: {is: computed}}}
      - {operands: {4: {is: computed}}}
    fails:
      - {type: double}
  Cast:
    except:
      - {type: int8}
      - {attributes: {to: 3}}
      - {attributes: {to: 7}, type: {not: int32}, is: data-dependent, reaches-output: true}
    fails:
      - {type: uint8}
      - {attributes: {to: 2}}
  CastLike:
    except:
      - {type: int8}
    fails:
      - {type: [double, float, float16]}
  Ceil:
    except:
      - {rank: 5}
  Clip:
    except:
      - {type: [int8, uint8]}
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
    fails:
      - {opsets: [7, 10]}
      - {type: double}
  Concat:
    except:
      - {type: [int8, uint8]}
  Conv:
    fuses-quantizers: true
  ConvTranspose:
    fuses-quantizers: true
    except:
      - {attributes: {dilations: {above: 1}}}
  Cos:
    except:
      - {rank: 5}
  CumSum:
    except:
      - {attributes: {exclusive: 1}}
      - {attributes: {reverse: 1}}
      - {operands: {1: {is: computed}}}
  DepthToSpace:
    fails:
      - {type: [bool, int32, int64, int8, uint8]}
  DequantizeLinear:
    except:
      - {type: [int32, int4, uint4]}
      - {operands: {1: {is: several}}}
      - {attributes: {block_size: {above: 0}}}
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
  Div:
    except:
      - {type: [int8, uint8]}
  Dropout:
    except:
      - {results: 2}
  Elu: true
  Equal:
    except:
      - {type: [bool, int8, uint8]}
    fails:
      - {rank: 5}
  Exp: true
  Expand:
    except:
      - {type: [int8, uint8]}
      - {operands: {1: {is: computed}}}
    fails:
      - {type: double}
  Flatten:
    except:
      - {type: int8}
    fails:
      - {type: uint8}
  Floor:
    except:
      - {rank: 5}
  GRU:
    except:
      - {operands: {4: {is: present}}}
      - {attributes: {clip: {is: present}}}
      - {attributes: {activations: {not: [Sigmoid, Tanh]}}}
    fails:
      - {attributes: {layout: 1}}
      - {is: dynamic, operands: {5: {is: absent}}}
  Gather:
    except:
      - {type: [int8, uint8]}
    fails:
      - {operands: {1: {type: int32}}}
  GatherElements:
    except:
      - {type: [int8, uint8]}
  GatherND:
    except:
      - {type: [bool, int8, uint8]}
      - {operands: {1: {rank: 5}}}
      - {attributes: {batch_dims: {above: 0}}}
  Gelu: true
  Gemm:
    fuses-quantizers: true
    except:
      - {attributes: {alpha: {not: 1}}}
      - {attributes: {beta: {not: 1}}}
    fails:
      - {type: [int32, int64]}
  GlobalAveragePool: true
  GlobalMaxPool:
    except:
      - {rank: 5}
  Greater:
    except:
      - {type: [int8, uint8]}
    fails:
      - {rank: 5}
  GreaterOrEqual:
    except:
      - {type: [int8, uint8]}
      - {opsets: [12, 15]}
    fails:
      - {rank: 5}
  GridSample:
    except:
      - {attributes: {mode: cubic}}
    fails:
      - {rank: 5}
  GroupNormalization: {fails: true}
  HardSigmoid: true
  HardSwish: true
  Identity:
    fails:
      - {type: uint8}
  If: true
  InstanceNormalization:
    except:
      - {rank: 5}
  IsNaN: {fails: true}
  LRN: true
  LSTM:
    except:
      - {operands: {4: {is: present}}}
      - {attributes: {clip: {is: present}}}
      - {attributes: {activations: {not: [Sigmoid, Tanh]}}}
      - {is: dynamic, operands: {5: {is: absent}}}
    fails:
      - {attributes: {layout: 1}}
      - {attributes: {input_forget: 1}}
  LayerNormalization:
    except:
      - {results: [2, 3]}
      - {attributes: {axis: {is: not-last}}}
  LeakyRelu: true
  Less:
    except:
      - {type: [int8, uint8]}
    fails:
      - {rank: 5}
  LessOrEqual:
    except:
      - {type: [int8, uint8]}
      - {opsets: [12, 15]}
    fails:
      - {rank: 5}
  Log:
    except:
      - {rank: 5}
  LogSoftmax:
    except:
      - {rank: 5}
  LpNormalization:
    except:
      - {attributes: {p: 1}}
  LpPool:
    except:
      - {attributes: {dilations: {above: 1}}}
      - {attributes: {ceil_mode: 1}}
      - {rank: 5}
    fails:
      - {type: double}
  MatMul:
    fuses-quantizers: true
    except:
      - {type: [int32, int64]}
  Max:
    except:
      - {type: [int8, uint8]}
      - {rank: 5}
  MaxPool:
    except:
      - {attributes: {dilations: {above: 1}}}
      - {rank: 5}
      - {results: 2}
    fails:
      - {type: [int8, uint8]}
      - {attributes: {ceil_mode: 1}}
  Mean:
    fails:
      - {type: [double, float16]}
  Min:
    except:
      - {type: [int8, uint8]}
      - {rank: 5}
  Mish: {fails: true}
  Mod:
    except:
      - {attributes: {fmod: 1}}
      - {type: float}
  Mul:
    except:
      - {type: [int8, uint8]}
    fails:
      - {operands: {1: {above: 65504}}, before: Add}
  Neg:
    except:
      - {type: [int32, int64, int8]}
      - {rank: 5}
  NegativeLogLikelihoodLoss:
    fails:
      - {type: double}
  Not:
    fails:
      - {rank: 5}
  OneHot: {fails: true}
  Or:
    fails:
      - {rank: 5}
  PRelu:
    fails:
      - {type: [int32, int64]}
  Pad:
    except:
      - {type: [bool, int32, int64, int8, uint8]}
      - {attributes: {mode: wrap}}
      - {operands: {3: {is: present}}}
      - {operands: {1: {is: computed}}}
    fails:
      - {attributes: {mode: edge}}
  Pow:
    except:
      - {type: [int32, int64]}
      - {operands: {1: {type: [int32, int64]}}}
  QuantizeLinear:
    except:
      - {operands: {1: {is: several}}}
      - {attributes: {block_size: {above: 0}}}
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
  RMSNormalization:
    except:
      - {attributes: {axis: {is: not-last}}}
  RandomNormalLike: true
  RandomUniformLike: true
  Reciprocal:
    fails:
      - {type: double}
  ReduceL2:
    except:
      - {type: [int32, int64]}
      - {rank: 5}
      - {operands: {1: {is: computed}}}
  ReduceLogSum:
    except:
      - {opsets: [7, 10]}
      - {opsets: [11, 12]}
      - {opsets: [13, 17]}
      - {opsets: [18, 27]}
      - {operands: {1: {is: absent}}}
      - {rank: 5}
      - {operands: {1: {is: computed}}}
    fails:
      - {type: double}
  ReduceLogSumExp:
    except:
      - {type: [int32, int64]}
      - {rank: 5}
      - {operands: {1: {is: computed}}}
    fails:
      - {type: double}
  ReduceMax:
    except:
      - {type: [bool, int8, uint8]}
      - {operands: {1: {is: computed}}}
  ReduceMean:
    except:
      - {type: [int32, int64]}
      - {operands: {1: {is: computed}}}
  ReduceMin:
    except:
      - {type: [bool, int8, uint8]}
      - {operands: {1: {is: computed}}}
  ReduceSum:
    except:
      - {operands: {1: {is: computed}}}
  Relu:
    except:
      - {type: [int32, int8]}
    fails:
      - {type: int64}
  Reshape:
    except:
      - {type: int8}
      - {operands: {1: {is: computed}}}
    fails:
      - {type: uint8}
  Resize:
    except:
      - {attributes: {mode: nearest, nearest_mode: ceil, coordinate_transformation_mode: asymmetric}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_floor, coordinate_transformation_mode: asymmetric}}
      - {attributes: {mode: linear, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: cubic, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: floor, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: ceil, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_floor, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_ceil, coordinate_transformation_mode: half_pixel_symmetric}}
      - {attributes: {antialias: 1}}
      - {attributes: {coordinate_transformation_mode: tf_crop_and_resize}}
      - {operands: {3: {is: computed}}}
      - {operands: {2: {is: computed}}}
    fails:
      - {type: [int32, int64, int8, uint8]}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_ceil, coordinate_transformation_mode: asymmetric}}
      - {attributes: {mode: nearest, nearest_mode: floor, coordinate_transformation_mode: half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: ceil, coordinate_transformation_mode: half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_floor, coordinate_transformation_mode: half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: floor, coordinate_transformation_mode: pytorch_half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: ceil, coordinate_transformation_mode: pytorch_half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_floor, coordinate_transformation_mode: pytorch_half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_ceil, coordinate_transformation_mode: pytorch_half_pixel}}
      - {attributes: {mode: nearest, nearest_mode: floor, coordinate_transformation_mode: align_corners}}
      - {attributes: {mode: nearest, nearest_mode: ceil, coordinate_transformation_mode: align_corners}}
      - {attributes: {mode: nearest, nearest_mode: round_prefer_floor, coordinate_transformation_mode: align_corners}}
      - {attributes: {exclude_outside: 1}}
  RoiAlign:
    except:
      - {attributes: {mode: max}}
  RotaryEmbedding: true
  Round: true
  STFT:
    except:
      - {operands: {1: {is: computed}}}
      - {operands: {3: {is: computed}}}
    fails:
      - {type: [double, float16]}
      - {operands: {2: {is: computed}}}
  ScatterElements:
    except:
      - {type: [bool, int8]}
      - {attributes: {reduction: add}}
      - {attributes: {reduction: mul}}
      - {attributes: {reduction: max}}
      - {attributes: {reduction: min}}
      - {type: [float16, bfloat16], attributes: {reduction: {not: none}}}
    fails:
      - {type: uint8}
  ScatterND:
    except:
      - {type: [int8, uint8]}
      - {attributes: {reduction: max}}
      - {attributes: {reduction: min}}
  Selu:
    fails:
      - {type: double}
  Shape: true
  Sigmoid: true
  Sign:
    except:
      - {type: [int32, int64, int8, uint8]}
    fails:
      - {rank: 5}
  SimplifiedLayerNormalization:
    except:
      - {results: 2}
  Sin:
    except:
      - {rank: 5}
  Slice:
    except:
      - {type: int8}
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
      - {operands: {3: {is: computed}}}
      - {operands: {4: {is: computed}}}
    fails:
      - {type: uint8}
  Softmax: true
  Softplus: {fails: true}
  SpaceToDepth:
    fails:
      - {type: [bool, int32, int64, int8, uint8]}
  Split:
    except:
      - {type: [int8, uint8]}
      - {operands: {1: {is: computed}}}
  Sqrt:
    except:
      - {rank: 5}
  Squeeze:
    except:
      - {type: int8}
      - {operands: {1: {is: computed}}}
    fails:
      - {type: uint8}
  Sub:
    except:
      - {type: [int8, uint8]}
  Sum: true
  Swish: true
  Tan:
    fails:
      - {type: double}
  Tanh:
    except:
      - {rank: 5}
  ThresholdedRelu:
    fails:
      - {type: double}
  Tile:
    except:
      - {type: [int8, uint8]}
      - {operands: {1: {is: computed}}}
  TopK:
    except:
      - {opsets: [7, 9]}
      - {operands: {1: {is: computed}}}
    fails:
      - {rank: 5}
  Transpose:
    except:
      - {type: [int8, uint8]}
  Unsqueeze:
    except:
      - {type: int8}
      - {operands: {1: {is: computed}}}
    fails:
      - {type: uint8}
  Upsample:
    except:
      - {operands: {1: {is: computed}}}
    fails:
      - {type: [bool, int32, int64, int8, uint8]}
  Where:
    except:
      - {operands: {1: {type: int8}}}
      - {operands: {1: {type: uint8}}}
    fails:
      - {operands: {1: {type: bool}}}
  Xor:
    fails:
      - {rank: 5}
  ai.onnx.ml.ArrayFeatureExtractor:
    fails:
      - {rank: 1}
  com.microsoft.DequantizeLinear:
    except:
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
  com.microsoft.FusedMatMul: true
  com.microsoft.Gelu: true
  com.microsoft.GridSample: true
  com.microsoft.MatMulNBits:
    except:
      - {operands: {5: {is: present}}}
      - {operands: {1: {is: computed}}}
    fails:
      - {operands: {2: {is: computed}}}
  com.microsoft.QuantizeLinear:
    except:
      - {operands: {1: {is: computed}}}
      - {operands: {2: {is: computed}}}
  com.microsoft.QuickGelu: true
