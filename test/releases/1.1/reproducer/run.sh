#!/bin/sh
cd "$(dirname "$0")" && exec "${ONNX_OPT:-onnx-opt}" 'model.onnx' '--pipeline=pipeline.yaml' '--verify-each' '-o' 'result.onnx' '--check' '--test-input=input-0.pb'
