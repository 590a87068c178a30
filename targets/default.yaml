# The target when none is named. Nobody knows where such a model will run, so this has the kernels of ONNX Runtime on
# a CPU, and the quirks and fusions of all common runtimes.
version: 2
name: ONNX Runtime
kernels: onnxruntime
other-operators: true
quirks:
  - where-drops-sign-of-zero
  - loop-always-reads-condition
  - uneven-average-pool-pads
  - naive-sums
  - split-to-sequence-squeezes
  - grouped-attention-shares-mask
  - attention-needs-full-mask
  - attention-drops-lowest-mask
  - slow-narrow-gather
  - gather-loses-strings
  - refuses-moved-int8
  - crashes-on-transposed-halves
  - permutation-before-conv
  - shared-scan-output
  - recurrence-needs-all-ports
fusions: [spelt-out-activations, quantized-nodes, last-axis-reductions]
operators:
  GRU: &time-first {attributes: {layout: [0]}}
  LSTM: *time-first
  RNN: *time-first
  # The kernels take 16-bit floats, but fail if they have to compute with them.
  ScatterElements:
    except:
      - {type: float16, attributes: {reduction: [add, mul]}}
      - {type: bfloat16, attributes: {reduction: {not: none}}}
  ScatterND:
    except: {type: [float16, bfloat16], attributes: {reduction: {not: none}}}
