# The facts are from NVIDIA's table of the ONNX operators that TensorRT 11.2 takes, and from the source of its
# importer in 10.x, which has further limits. No probe has run in it.
version: 2
name: TensorRT
runtime-version: "11.2"
tested: false
# The table of 11.5 names opset 25; that of 11.2 ends at 24.
opsets: [9, 25]
# It computes in float what is double.
types: [float, float16, bfloat16, double, int32, int64, bool, int8, int4, float8e4m3fn, float4e2m1]
input-types: [uint8]
max-rank: 8
# Nothing shows that it is free of these, and assuming them only leaves some rewrites out.
quirks: [where-drops-sign-of-zero, loop-always-reads-condition, uneven-average-pool-pads, naive-sums, split-to-sequence-squeezes, grouped-attention-shares-mask, attention-needs-full-mask, attention-drops-lowest-mask, slow-narrow-gather,
  # These it is known to have.
  int4-only-in-products, quantizer-splits-activation, branches-need-one-rank, loops-need-fixed-shapes]
fusions: [spelt-out-activations, quantized-nodes, last-axis-reductions]
# From its guide to explicit quantization. The kernels for int8 and fp8 work on 16 channels at once.
quantization: {placement: layer-inputs, rest-in-float16: true, least-channels: 16}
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
  # The importer makes it one fused kernel, which may fail to build. TensorRT finds spelt-out attention itself.
  Attention: false
  AveragePool: {types: *floats, ranks: [4, 5], attributes: {dilations: 1}}
  BatchNormalization: {types: *floats, attributes: {training_mode: 0}, except: {results: {not: 1}}}
  # 1 is float and 10 is float16.
  BlackmanWindow: &window {attributes: {output_datatype: [1, 10]}}
  # Only quantizers take and give int8 (3), float8e4m3fn (17), int4 (22) and float4e2m1 (23).
  Cast:
    types: &castable [float, float16, bfloat16, double, int32, int64, bool, uint8]
    except: {attributes: {to: [3, 17, 22, 23]}}
  CastLike: {types: *castable, except: {operands: {1: {type: [int8, int4, float8e4m3fn, float4e2m1]}}}}
  Ceil: {types: *floats}
  Celu: {types: *floats}
  Clip: {types: *floats}
  Concat: {types: &plain [float, float16, bfloat16, double, int32, int64, bool]}
  ConstantOfShape: true
  Conv: {types: *floats, ranks: [3, 4, 5]}
  ConvTranspose: {types: *floats, ranks: [3, 4, 5]}
  Cos: {types: *floats}
  Cosh: {types: *floats}
  CumSum: {types: *floats, constant: [1]}
  # Only along the last axis of the signal, and with a length only for the one-sided inverse.
  # The 16-bit types need a length that is a power of two, so they are left out.
  DFT:
    types: [float, double]
    constant: [2]
    except:
      - {operands: {2: {above: -2, below: -2}}}
      - {rank: 3, attributes: {axis: {not: [-2, 1]}}}
      - {rank: 4, attributes: {axis: {not: [-2, 2]}}}
      - {rank: 5, attributes: {axis: {not: [-2, 3]}}}
      - {rank: {not: [3, 4, 5]}, attributes: {axis: {not: -2}}}
      - {attributes: {inverse: 0}, operands: {1: {is: present}}}
      - {attributes: {onesided: 0}, operands: {1: {is: present}}}
      - {attributes: {inverse: 1, onesided: 1}, operands: {1: {is: absent}}}
  DeformConv: {types: [float, float16], ranks: [3, 4], except: {attributes: {pads: {is: uneven}}}}
  DepthToSpace: {types: *numbers}
  DequantizeLinear:
    types: [int8, int4, float8e4m3fn, float4e2m1]
    except:
      - {operands: {2: {above: 0, below: 0}}}
      # Scales must be positive. The bound lies below the smallest positive float.
      - &bad-scale {operands: {1: {below: 1e-46}}}
      - {attributes: {output_dtype: {above: 0}}, operands: {2: {is: present}}}
      - {type: int8, attributes: {block_size: {above: 0}}}
      - {type: int4, attributes: {block_size: {not: [64, 128]}}}
  Div: {types: *numbers}
  Dropout: {constant: [2], except: {operands: {2: {above: 0}}}}
  # No capital letters.
  Einsum:
    types: *floats
    except: [
      {attributes: {equation: {has: A}}}, {attributes: {equation: {has: B}}}, {attributes: {equation: {has: C}}},
      {attributes: {equation: {has: D}}}, {attributes: {equation: {has: E}}}, {attributes: {equation: {has: F}}},
      {attributes: {equation: {has: G}}}, {attributes: {equation: {has: H}}}, {attributes: {equation: {has: I}}},
      {attributes: {equation: {has: J}}}, {attributes: {equation: {has: K}}}, {attributes: {equation: {has: L}}},
      {attributes: {equation: {has: M}}}, {attributes: {equation: {has: N}}}, {attributes: {equation: {has: O}}},
      {attributes: {equation: {has: P}}}, {attributes: {equation: {has: Q}}}, {attributes: {equation: {has: R}}},
      {attributes: {equation: {has: S}}}, {attributes: {equation: {has: T}}}, {attributes: {equation: {has: U}}},
      {attributes: {equation: {has: V}}}, {attributes: {equation: {has: W}}}, {attributes: {equation: {has: X}}},
      {attributes: {equation: {has: Y}}}, {attributes: {equation: {has: Z}}}]
  Elu: {types: *floats}
  Equal: {types: *numbers}
  Erf: {types: *floats}
  Exp: {types: *floats}
  Expand: {types: *plain}
  EyeLike: {except: {is: dynamic}}
  Flatten: {types: *plain}
  Floor: {types: *floats}
  # Both directions need the same activations. A profile cannot compare them, so it takes only the default ones.
  GRU:
    types: *floats
    attributes: {layout: 0}
    except: &own-activations {attributes: {direction: bidirectional, activations: {is: present}}}
  Gather: {types: *plain}
  GatherElements: {types: *plain}
  GatherND: {types: *plain}
  Gelu: {types: *floats}
  Gemm: {types: *floats}
  GlobalAveragePool: {types: *floats}
  GlobalLpPool: {types: &no-bfloat16 [float, float16, double], attributes: {p: [1, 2]}}
  GlobalMaxPool: {types: *floats}
  Greater: {types: *numbers}
  GreaterOrEqual: {types: *numbers}
  GridSample: {types: [float, float16, bfloat16], ranks: [4, 5]}
  GroupNormalization: {types: *floats, except: {rank: [1, 2]}}
  HammingWindow: *window
  HannWindow: *window
  HardSigmoid: {types: *floats}
  HardSwish: {types: *floats}
  # Only its axis must be static, which a profile cannot say.
  Hardmax: {types: *floats, except: {is: dynamic}}
  Identity: {types: *plain}
  If: true
  ImageScaler: {types: *floats}
  InstanceNormalization: {types: *floats, except: {rank: [1, 2]}}
  IsInf: {types: *floats}
  IsNaN: {types: *numbers}
  LRN: {types: *floats, attributes: {size: [1, 3, 5, 7, 9, 11, 13, 15]}}
  LSTM: {types: *floats, attributes: {input_forget: 0, layout: 0}, except: *own-activations}
  LayerNormalization: {types: *floats, except: {results: {not: 1}}}
  LeakyRelu: {types: *floats}
  Less: {types: *numbers}
  LessOrEqual: {types: *numbers}
  Log: {types: *floats}
  LogSoftmax: {types: *floats}
  Loop: true
  LpNormalization: {types: *no-bfloat16, attributes: {p: [1, 2]}}
  LpPool: {types: *no-bfloat16, ranks: [4, 5], attributes: {dilations: 1, p: [1, 2]}}
  MatMul: {types: *floats}
  Max: {types: *numbers}
  MaxPool: {types: *floats, ranks: [4, 5], attributes: {dilations: 1}, except: {results: 2}}
  Mean: {types: *numbers}
  MeanVarianceNormalization: {types: *floats}
  Min: {types: *numbers}
  Mish: {types: *no-bfloat16}
  Mod: {types: *numbers}
  Mul: {types: *numbers}
  Neg: {types: *numbers}
  NonMaxSuppression: true
  NonZero: {types: *floats}
  Not: true
  OneHot: {constant: [1]}
  Or: true
  PRelu: {types: *floats}
  Pad: {types: *numbers, constant: [3]}
  ParametricSoftplus: {types: *floats}
  Pow: {types: *numbers}
  QuantizeLinear:
    types: *floats
    except:
      - *bad-scale
      - {operands: {2: {above: 0, below: 0}}}
      - {operands: {2: {type: {not: [int8, int4, float8e4m3fn, float4e2m1]}}}}
  RMSNormalization: {types: *floats}
  RNN: {types: *floats, attributes: {layout: 0}, except: *own-activations}
  RandomNormal: &random {attributes: {dtype: [1, 10]}}
  RandomNormalLike: *random
  RandomUniform: *random
  RandomUniformLike: *random
  Range: {types: [float, double, int32, int64]}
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
    except:
      - {attributes: {axes: {is: present}}, operands: {2: {is: computed}}}
      - {attributes: {coordinate_transformation_mode: tf_half_pixel_for_nn, nearest_mode: {not: round_prefer_floor}}}
      - {attributes: {coordinate_transformation_mode: tf_half_pixel_for_nn}, operands: {3: {is: present}}}
  ReverseSequence: {types: *plain}
  # The importer reads a missing sampling_ratio as 1, where ONNX says 0.
  RoiAlign: {types: *no-bfloat16, except: {attributes: {sampling_ratio: {is: absent}}}}
  RotaryEmbedding: {types: *floats}
  Round: {types: *floats}
  # The signal must be real, which only a one-sided transform is sure to have.
  STFT:
    types: [float, float16, bfloat16]
    attributes: {onesided: 1}
    constant: [1, 2, 3]
    except: {operands: {2: {is: absent}, 3: {is: absent}}}
  ScaledTanh: {types: *floats}
  # The importer counts a negative axis from rank 8.
  Scan:
    except:
      - {attributes: {scan_input_axes: {below: 0}}}
      - {attributes: {scan_output_axes: {below: 0}}}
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
  Squeeze:
    types: *plain
    constant: [1]
    except: {is: dynamic, attributes: {axes: {is: absent}}, operands: {1: {is: absent}}}
  Sub: {types: *numbers}
  Sum: {types: *numbers}
  Swish: {types: *floats}
  Tan: {types: *floats}
  Tanh: {types: *floats}
  TensorScatter: {types: [float, float16, bfloat16, double, int32], ranks: [4], attributes: {axis: [-2, 2], mode: linear}}
  ThresholdedRelu: {types: *floats}
  Tile: {types: *plain}
  TopK: {types: *numbers, attributes: {sorted: 1}, except: {operands: {1: {above: 3839}}}}
  Transpose: {types: *plain}
  # The importer reads a missing upper as 0, where ONNX says 1.
  Trilu: {types: *plain, except: {attributes: {upper: {is: absent}}}}
  Unsqueeze: {types: *plain, constant: [1]}
  Upsample: {types: *floats}
  Where: {types: *plain}
  Xor: true
