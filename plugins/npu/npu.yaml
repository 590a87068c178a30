# What the NPU takes. Npu.cpp describes acme.Conv, and has the lowerings that lead to it.
version: 2
name: Acme NPU
opsets: [13, 18]
types: [float]
max-rank: 4
needs: [static-shapes, no-functions]
operators:
  acme.Conv: true
  Add: true
  Reshape: true
  MaxPool:
    ranks: [4]
    attributes: {auto_pad: [NOTSET], ceil_mode: [0], dilations: [1], pads: [0]}
    except: {results: 2}
