// conda-forge's headers only declare this function, which Protobuf's own headers define.
#include <google/protobuf/io/coded_stream.h>

bool google::protobuf::io::CodedOutputStream::IsDefaultSerializationDeterministic() {
  return default_serialization_deterministic_.load(std::memory_order_relaxed);
}
