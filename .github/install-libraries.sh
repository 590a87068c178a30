#!/bin/sh
# install-libraries.sh PREFIX: what an ordinary build needs, in a manylinux image for ARM or on macOS.
# PREFIX/options.cmake then tells CMake where it is.
set -eu
prefix=$1
if [ "$(uname)" = Darwin ]; then
  brew install eigen jpeg-turbo libpng llvm protobuf xxhash yaml-cpp
  llvm=$(brew --prefix llvm) runtime=onnxruntime-osx-arm64-1.32.0
else
  dnf install -y epel-release
  dnf install -y eigen3-devel libpng-devel libzstd-devel llvm-devel llvm-static turbojpeg-devel xxhash-devel yaml-cpp-devel
  llvm=/usr runtime=onnxruntime-linux-aarch64-1.32.0
fi
mkdir -p "$prefix" && cd "$prefix"
curl -fL "https://github.com/microsoft/onnxruntime/releases/download/v1.32.0/$runtime.tgz" | tar xz
# Where it finds no protobuf, it builds one.
curl -fL https://github.com/onnx/onnx/archive/refs/tags/v1.24.0.tar.gz | tar xz
cmake -S onnx-1.24.0 -B onnx-build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix" -Dprotobuf_INSTALL=ON
cmake --build onnx-build --parallel 4 --target install
echo "set(CMAKE_PREFIX_PATH \"$prefix;$prefix/$runtime;$llvm\" CACHE STRING \"\")" > options.cmake
