# Builds and tests wheels on the real systems, with cibuildwheel; pyproject.toml has its settings.
# This workflow passes actionlint, but it has not been run.
name: Wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheel:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-14]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install cibuildwheel
      - run: python -m cibuildwheel --output-dir wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}
          path: wheels/*.whl

  # cibuildwheel builds with Visual C++ on Windows, and onnx-opt needs MinGW-w64. So this wheel is made on Linux.
  windows-wheel:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: >-
          apt-get update && apt-get install --yes --no-install-recommends
          python3-pip dpkg-dev procps wine wine64 g++-mingw-w64-x86-64-posix
      - run: ./dev port windows-x86_64 --filter=unit-tests
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-windows
          path: build/ports/windows-x86_64/*.whl

  windows-test:
    needs: windows-wheel
    runs-on: windows-2022
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    env:
      ORT_DISABLE_TELEMETRY: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: wheel-windows
      - run: python -m pip install ./*.whl
      - run: onnx-opt examples/classifier.onnxtxt --pipeline=shrink --check -o small.onnx
      - run: python -c "import onnx_opt; onnx_opt.optimize('small.onnx', output='small.onnx', check=True)"
