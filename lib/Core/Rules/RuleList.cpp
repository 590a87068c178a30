#include "onnxopt/Rules/RuleList.h"

namespace onnxopt {
namespace {

constexpr const char *ruleSchema =
    R"({"type": "object", "required": ["match", "replace"], "additionalProperties": false,
  "properties": {"name": {"type": "string"}, "match": {"type": "string"}, "replace": {"type": "string"},
    "where": {"type": "object"}, "opsets": {"type": "object"}, "ignore-other-attributes": {"type": "boolean"}}})";

Error addRules(const Setting &setting, bool mayNameFiles, Rules &rules) {
  if (setting.kind == Setting::Kind::Scalar && mayNameFiles) {
    auto file = setting.readFile();
    if (!file)
      return file.takeError();
    const Setting *version = file->find("version"), *list = file->find("rules");
    if (version && version->text != "1")
      return version->error("this onnx-opt reads rule files of version 1, not " + quote(version->text));
    if (Error error = list ? file->checkKeys({"version", "description", "rules"}, "key") : Error::success())
      return error;
    return addRules(list ? *list : *file, false, rules);
  }
  if (setting.kind != Setting::Kind::List)
    return Rule::parse(setting).moveInto(rules.list.emplace_back());
  for (const Setting &item : setting.items)
    if (Error error = addRules(item, mayNameFiles, rules))
      return error;
  return Error::success();
}

} // namespace

std::vector<std::string> Rules::names() const {
  const auto all = llvm::map_range(list, [](const Rule &rule) { return rule.name; });
  return {all.begin(), all.end()};
}

std::string OptionType<Rules>::schema() {
  const std::string one = std::string(R"({"anyOf": [{"type": "string"}, )") + ruleSchema + "]}";
  return R"({"anyOf": [{"type": "array", "items": )" + one + "}, " + one + "]}";
}

Expected<Rules> OptionType<Rules>::parse(const Setting &setting) {
  Rules rules;
  if (Error error = addRules(setting, true, rules))
    return error;
  return rules;
}

} // namespace onnxopt
