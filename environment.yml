# Everything that builds, tests and lints onnx-opt. `./dev` installs it into .env/.
name: onnx-opt
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=16
  - cmake
  - ninja
  - libprotobuf=7.35
  # Only for its headers, which work with any later release. The library comes from the wheel below.
  - onnxruntime-cpp=1.24.2=*_cpu
  - llvmdev=22
  - zlib
  - yaml-cpp
  - gtest
  - xxhash
  - libzip
  - libpng
  - libjpeg-turbo
  - eigen=5
  # Tests
  - python=3.11
  - lit=22
  - numpy
  - pillow
  - jsonschema
  - pyyaml
  # Packaging
  - pip
  - wheel
  # The sanitizer build
  - compiler-rt=22
  # Linters
  - clang-tools=22
  - clang-22
  - ruff
  - mypy
  # conda-forge lags behind these two. `./dev` builds libonnx from the source release of the same version.
  - pip:
      - onnx==1.24.0
      - onnxruntime==1.32.0
