# Protobuf's runtime and Abseil as one static library. conda-forge has them only as some 70 shared libraries, which
# take 10 ms to load and need a newer C++ library than most systems have. Their sources come with grpcio-tools, but
# without their build files. The headers are conda's, of the same versions.
cmake_minimum_required(VERSION 3.25)
project(protobuf-runtime LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

file(STRINGS ${THIRD_PARTY}/../protoc_lib_deps.py listing)
string(REGEX MATCHALL "(abseil-cpp|protobuf/src|protobuf/third_party)/[a-z0-9_/.-]+\\.cc?[\"']" sources "${listing}")
list(TRANSFORM sources REPLACE "[\"']" "")
list(FILTER sources EXCLUDE REGEX "/compiler/|win")
list(TRANSFORM sources PREPEND ${THIRD_PARTY}/)
# The compiler, for which that list is meant, does not need JSON.
set(protobuf ${THIRD_PARTY}/protobuf/src/google/protobuf)
file(GLOB_RECURSE json ${protobuf}/json/*.cc)
list(FILTER json EXCLUDE REGEX "_test.cc$")
list(APPEND sources ${json} ${protobuf}/any.pb.cc ${protobuf}/source_context.pb.cc ${protobuf}/type.pb.cc)

add_library(protobuf-runtime STATIC ${sources} Patched.cpp)
target_include_directories(protobuf-runtime PRIVATE ${CMAKE_PREFIX_PATH}/include ${THIRD_PARTY}/abseil-cpp
  ${THIRD_PARTY}/protobuf/src ${THIRD_PARTY}/protobuf/third_party/utf8_range)
install(TARGETS protobuf-runtime DESTINATION lib)
