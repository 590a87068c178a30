#include "Ops/SchemaTable.h"

#include <llvm/ADT/StringMap.h>
#include <onnx/defs/schema.h>

#include <mutex>

// The build copies the list from libonnx's headers.
namespace onnx {
#define ONNXOPT_SCHEMA(domain, version, name) class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, version, name);
#include "Schemas.inc"
#undef ONNXOPT_SCHEMA
} // namespace onnx

namespace onnxopt {
namespace {

struct Entry {
  const char *domain, *name;
  int64_t version;
  onnx::OpSchema (*make)();
};

constexpr const char *domainOnnx = "", *domainOnnxML = "ai.onnx.ml";
constexpr Entry entries[] = {
#define ONNXOPT_SCHEMA(domain_, version, name)                                                                     \
  {domain##domain_, #name, version,                                                                                \
   [] { return onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain_, version, name)>(); }},
#include "Schemas.inc"
#undef ONNXOPT_SCHEMA
};

} // namespace

const onnx::OpSchema *findSchema(StringRef domain, StringRef opType, int64_t opset) {
  static const auto byName = [] {
    llvm::StringMap<SmallVector<const Entry *>> table;
    for (const Entry &entry : entries)
      table[entry.name].push_back(&entry);
    return table;
  }();
  const Entry *best = nullptr;
  if (auto found = byName.find(opType); found != byName.end())
    for (const Entry *entry : found->second)
      if (entry->domain == domain && entry->version <= opset && (!best || entry->version > best->version))
        best = entry;
  if (!best)
    return nullptr;
  static std::mutex mutex;
  static onnx::OpSchema *made[std::size(entries)];
  const std::scoped_lock lock(mutex);
  onnx::OpSchema *&schema = made[best - entries];
  if (!schema) {
    schema = new onnx::OpSchema(best->make());
    schema->Finalize();
  }
  return schema;
}

} // namespace onnxopt
