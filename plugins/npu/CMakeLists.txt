cmake_minimum_required(VERSION 3.20)
project(npu CXX)

find_package(OnnxOpt REQUIRED)
onnxopt_add_plugin(Npu Npu.cpp)
onnxopt_add_lit_tests(check test PLUGINS Npu)
