cmake_minimum_required(VERSION 3.20)
project(my-plugin CXX)

find_package(OnnxOpt REQUIRED)
onnxopt_add_plugin(MyPlugin MyPlugin.cpp)
onnxopt_add_lit_tests(check test PLUGINS MyPlugin)
