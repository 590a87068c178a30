# onnxruntime-genai runs its models in ONNX Runtime.
version: 2
name: onnxruntime-genai
extends: onnxruntime
backend: onnxruntime
needs: [genai-config]
