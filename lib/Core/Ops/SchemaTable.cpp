#include "Ops/SchemaTable.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <onnx/defs/schema.h>

#include <atomic>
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
  StringRef domain, name;
  int64_t version;
  onnx::OpSchema (*make)();
};

constexpr StringRef domainOnnx, domainOnnxML = "ai.onnx.ml";
constexpr Entry entries[] = {
#define ONNXOPT_SCHEMA(domain_, version, name)                                                                     \
  {domain##domain_, #name, version,                                                                                \
   [] { return onnx::GetOpSchema<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain_, version, name)>(); }},
#include "Schemas.inc"
#undef ONNXOPT_SCHEMA
};

SmallVector<Definition::TypeSet> typeSetsOf(ArrayRef<onnx::OpSchema::FormalParameter> formals) {
  static const auto bitsByName = [] {
    llvm::StringMap<Definition::TypeSet> bits;
    for (ElementType type : types::all())
      bits[("tensor(" + nameOf(type) + ")").str()] = Definition::TypeSet(1) << static_cast<unsigned>(type);
    return bits;
  }();
  SmallVector<Definition::TypeSet> sets;
  for (const onnx::OpSchema::FormalParameter &formal : formals) {
    Definition::TypeSet &set = sets.emplace_back(0);
    for (const std::string *name : formal.GetTypes())
      set |= bitsByName.lookup(*name);
  }
  return sets;
}

const ops::Row *reviewedRow(const Entry &entry) {
  const ops::Row *row = ops::findStandardRow(entry.domain, entry.name);
  auto isThisVersion = [&](const ops::Version &version) { return version.opset == entry.version; };
  return row && llvm::any_of(row->versions, isThisVersion) ? row : nullptr;
}

/// ONNX infers this operator's type through its function, whose constants were float32 whatever the operand. So the
/// checker and the loaders refuse the other types that the schema lists.
bool isCheckedOnlyAsFloat(const Entry &entry) {
  constexpr int mendedIn = 29;
  return entry.name == "MeanVarianceNormalization" && entry.version < mendedIn;
}

const Definition *define(const Entry &entry) {
  auto *schema = new onnx::OpSchema(entry.make());
  schema->Finalize();
  auto *definition =
      new Definition{schema, reviewedRow(entry), typeSetsOf(schema->inputs()), typeSetsOf(schema->outputs())};
  if (isCheckedOnlyAsFloat(entry))
    definition->operandTypes[0] = definition->resultTypes[0] = Definition::TypeSet(1)
                                                               << static_cast<unsigned>(ElementType::Float);
  for (const auto &[name, formal] : schema->attributes()) {
    definition->attributes.emplace_back(name, static_cast<Attribute::Kind>(formal.type));
    if (formal.required)
      definition->requiredAttributes.push_back(name);
  }
  for (const onnx::OpSchema::FormalParameter &formal : schema->inputs())
    definition->operandConstraints.push_back(formal.GetTypeStr());
  definition->numRequiredOperands = schema->min_input();
  return definition;
}

const Definition &definitionOf(const Entry &entry) {
  static std::mutex mutex;
  static std::atomic<const Definition *> made[std::size(entries)];
  std::atomic<const Definition *> &definition = made[&entry - entries];
  if (!definition) {
    const std::scoped_lock lock(mutex);
    if (!definition)
      definition = define(entry);
  }
  return *definition;
}

} // namespace

std::vector<SchemaName> allSchemaNames() {
  std::vector<SchemaName> names;
  for (const Entry &entry : entries)
    names.push_back({entry.domain, entry.name, entry.version});
  return names;
}

const onnx::OpSchema *findSchema(StringRef domain, StringRef opType, int64_t opset) {
  const Definition *definition = findDefinition(domain, opType, opset);
  return definition ? definition->schema : nullptr;
}

const Definition *findDefinition(StringRef domain, StringRef opType, int64_t opset) {
  static const auto byName = [] {
    llvm::StringMap<SmallVector<const Entry *>> table;
    for (const Entry &entry : entries)
      table[entry.name].push_back(&entry);
    return table;
  }();
  const Entry *best = nullptr;
  if (auto found = byName.find(opType); found != byName.end())
    for (const Entry *entry : found->second)
      if (entry->version <= opset && (!best || entry->version > best->version) && entry->domain == domain)
        best = entry;
  return best ? &definitionOf(*best) : nullptr;
}

} // namespace onnxopt
