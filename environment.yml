# What builds onnx-opt. `./dev` and `pip install` put it into .env/. tools/bootstrap/development.yml has the rest.
name: onnx-opt
channels:
  - conda-forge
dependencies:
  # Clang takes two thirds of GCC's time on this code. The C++ library is GCC's.
  - clang-22=22.1.0
  - lld=22.1.0
  - libstdcxx-devel_linux-64=16
  - libgcc-devel_linux-64=16
  # The C library of the oldest systems that the wheel is for.
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  # For protoc. tools/bootstrap/libraries.py builds the library of the same version.
  - libprotobuf=3.21.12
  # Only for its headers, which work with any later release. The library comes from the wheel below.
  - onnxruntime-cpp=1.24.2=*_cpu
  - llvmdev=22.1.0
  - zlib
  - zstd-static
  - yaml-cpp-static
  - xxhash
  - libpng
  # Later builds have no static library.
  - libjpeg-turbo=3.1.0
  - eigen=5
  - python=3.11
  - pip>=25.3
  # These are installed without the packages that they depend on.
  - pip:
      - lief==1.0.0
      - nanobind==3.1.0
      - onnxruntime==1.32.0
