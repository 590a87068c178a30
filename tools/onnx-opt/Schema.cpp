// The JSON Schema of pipeline files, from the declarations of the passes.
#include "Help.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace onnxopt::tool {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using Json = llvm::json::Value;

Object closedObject(Object properties) {
  return Object{{"type", "object"}, {"properties", std::move(properties)}, {"additionalProperties", false}};
}

Object oneOrMany(StringRef description) {
  return Object{{"description", description},
                {"type", Array{"array", "string", "null"}},
                {"items", Object{{"type", "string"}}}};
}

Expected<Json> schemaOf(const Registry::PassEntry &entry) {
  Object options;
  Json otherKeys = false;
  Array forms{Object{{"type", "null"}}};
  const std::unique_ptr<Pass> pass = entry.create();
  for (const OptionBase *option : pass->options()) {
    auto schema = llvm::json::parse(option->schema());
    if (!schema || !schema->getAsObject())
      return llvm::joinErrors(
          fail("the schema of " + Twine(entry.info.name) + "." + option->name() + " is no JSON object"),
          schema.takeError());
    (*schema->getAsObject())["description"] = option->help().str();
    const bool isMain = entry.info.mainOption && option->name() == entry.info.mainOption;
    if (const Json *ofEntries = schema->getAsObject()->get("additionalProperties"); ofEntries && isMain)
      otherKeys = *ofEntries;
    else if (isMain)
      forms.push_back(Object{{"allOf", Array{*schema, Object{{"not", Object{{"type", "object"}}}}}}});
    options[option->name().str()] = std::move(*schema);
  }
  Object withOptions = closedObject(std::move(options));
  withOptions["additionalProperties"] = std::move(otherKeys);
  forms.push_back(std::move(withOptions));
  return Object{{"description", entry.info.summary}, {"anyOf", std::move(forms)}};
}

} // namespace

Error printPipelineSchema(const Registry &registry, llvm::raw_ostream &out) {
  const Json steps = Object{{"$ref", "#/definitions/passes"}};
  Object repeat = closedObject(Object{{"max", Object{{"type", "integer"}, {"minimum", 1}}}, {"passes", steps}});
  repeat["required"] = Array{"passes"};
  Object conditional = closedObject(
      Object{{"patterns", Object{{"type", Array{"array", "string"}}, {"items", Object{{"type", "string"}}}}},
             {"passes", steps}});
  conditional["required"] = Array{"patterns", "passes"};
  Object passes{
      {"repeat", std::move(repeat)},
      {"only-if-it-enables", std::move(conditional)},
      {"include",
       Object{{"description", "A preset, or a file"}, {"type", "string"}, {"examples", registry.presets()}}}};
  Array names;
  for (const Registry::PassEntry *entry : registry.passes()) {
    auto schema = schemaOf(*entry);
    if (!schema)
      return schema.takeError();
    passes[entry->info.name] = std::move(*schema);
    names.push_back(entry->info.name);
  }
  for (const std::string &name : registry.patternNames())
    names.push_back(name);
  Object withOptions = closedObject(std::move(passes));
  withOptions["minProperties"] = withOptions["maxProperties"] = 1;
  Object variant = closedObject(
      Object{{"from", Object{{"type", "string"}}}, {"target", Object{{"type", "string"}}}, {"passes", steps}});
  variant["required"] = Array{"passes"};
  Object document = closedObject(
      Object{{"version", Object{{"const", 1}}},
             {"variants", Object{{"description", "Further models to make of the result, by their suffixes"},
                                 {"type", "object"},
                                 {"additionalProperties", std::move(variant)}}},
             {"description", Object{{"type", "string"}}},
             {"plugins", oneOrMany("Shared libraries, relative to this file")},
             {"skip", oneOrMany("Passes, patterns and rules to leave out")},
             {"target", Object{{"description", "A runtime, or a profile's file"},
                               {"type", "string"},
                               {"examples", registry.targetNames()}}},
             {"passes", steps}});
  document["$schema"] = "http://json-schema.org/draft-07/schema#";
  document["title"] = "onnx-opt pipeline";
  document["required"] = Array{"passes"};
  Object step{{"anyOf", Array{Object{{"enum", std::move(names)}}, std::move(withOptions)}}};
  document["definitions"] =
      Object{{"passes", Object{{"type", Array{"array", "null"}}, {"items", std::move(step)}}}};
  out << llvm::formatv("{0:2}\n", Json(std::move(document)));
  return Error::success();
}

} // namespace onnxopt::tool
