# Everything that builds, tests and lints onnx-opt. `./dev` installs it into .env/.
name: onnx-opt
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=16
  - cmake
  - ninja
  - libonnx=1.22
  - libprotobuf=7.35
  - onnxruntime-cpp=1.24.2=*_cpu
  - llvmdev=22
  - zlib
  - yaml-cpp
  - gtest
  - xxhash
  - libzip
  - libpng
  - libjpeg-turbo
  # Tests run models with the Python packages, which share no code with ours.
  - lit=22
  - onnx=1.22
  - onnxruntime=1.24.2=*_cpu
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
