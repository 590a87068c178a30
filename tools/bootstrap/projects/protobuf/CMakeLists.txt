# Protobuf's runtime as a static library, from the source of grpcio-tools in SOURCE. Release 3.21 is the last that needs
# no Abseil, and builds in a fraction of the time of later ones. The source that pip fetches lacks the build files.
cmake_minimum_required(VERSION 3.25)
project(protobuf LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 11)

set(include ${SOURCE}/third_party/protobuf/src)
set(folder ${include}/google/protobuf)
file(GLOB_RECURSE sources RELATIVE ${folder} ${folder}/*.cc)
# What reading and writing ONNX's messages, in binary, text and JSON, does not link.
set(unused compiler/ _test unittest test_ testing/ api.pb duration.pb empty.pb field_mask.pb timestamp.pb gzip_stream printer service
  delimited_message field_comparator field_mask_util.cc message_differencer time_util)
list(JOIN unused "|" unused)
list(FILTER sources EXCLUDE REGEX "${unused}")
list(TRANSFORM sources PREPEND ${folder}/)

# Each .proto file registers itself as the program starts. Only text and JSON need that, and they do it themselves.
file(READ ${folder}/generated_message_reflection.cc text)
string(REGEX REPLACE "(::AddDescriptorsRunner[^}]*)AddDescriptors\\(table\\);" "\\1" text "${text}")
file(WRITE ${folder}/generated_message_reflection.cc "${text}")

add_library(protobuf STATIC ${sources})
target_include_directories(protobuf PRIVATE ${include})
target_precompile_headers(protobuf PRIVATE <google/protobuf/descriptor.pb.h>)
install(TARGETS protobuf)
install(DIRECTORY ${include}/google TYPE INCLUDE FILES_MATCHING PATTERN *.h PATTERN *.inc PATTERN compiler EXCLUDE)
