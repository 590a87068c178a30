"""Seeded random models: chains of steps that tempt the patterns, and variants of ONNX's node tests."""
