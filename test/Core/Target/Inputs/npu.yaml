extends: ../../../../examples/npu.yaml
name: Acme NPU
