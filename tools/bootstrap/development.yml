# What tests, lints and packages onnx-opt. `./dev` adds it to .env/ when a command first needs it.
name: onnx-opt
channels:
  - conda-forge
dependencies:
  # Tests
  - gtest
  - lit=22
  - numpy
  - pillow
  - jsonschema
  - pyyaml
  - pytest
  - pytest-xdist
  # Packaging
  - hatchling
  # The sanitizer build
  - compiler-rt=22
  # Linters
  - actionlint
  - clang-tools=22
  - ruff
  - mypy
  - pip:
      - auditwheel
      - nanobind-backend
      # The release from which libraries.py builds libonnx.
      - onnx==1.24.0
      # Once more, for the packages that it depends on.
      - onnxruntime
