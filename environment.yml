# Everything that builds, tests and lints onnx-opt. `./dev` installs it into .env/.
name: onnx-opt
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=16
  # The C library of the oldest systems that the wheel is for.
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  # For protoc and the headers. The library is built from the source of grpcio-tools==1.86.1 which has this version.
  - libprotobuf=7.35.1
  # Only for its headers, which work with any later release. The library comes from the wheel below.
  - onnxruntime-cpp=1.24.2=*_cpu
  - llvmdev=22
  - zlib
  - zstd-static
  - yaml-cpp-static
  - gtest
  - xxhash
  - miniz
  - libpng
  # Later builds have no static library.
  - libjpeg-turbo=3.1.0
  - eigen=5
  # Tests
  - python=3.11
  - lit=22
  - numpy
  - pillow
  - jsonschema
  - pyyaml
  - pytest
  - pytest-xdist
  # Packaging
  - pip
  - hatchling
  # The sanitizer build
  - compiler-rt=22
  # Linters
  - clang-tools=22
  - clang-22
  - ruff
  - mypy
  - pip:
      - auditwheel
      - lief==1.0.0
      - nanobind==3.1.0
      - nanobind-backend
      # conda-forge lags behind these two. `./dev` builds libonnx from the source release of the same version.
      - onnx==1.24.0
      - onnxruntime==1.32.0
