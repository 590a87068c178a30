#include "Options.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace onnxopt::python {
namespace {

nb::object toObject(const std::string &text) { return toPython(text); }
nb::object toObject(const Path &path) { return nb::module_::import_("pathlib").attr("Path")(toPython(path.text)); }
template <typename Number> nb::object toObject(Number number) { return nb::cast(number); }

struct ItemType {
  std::string (*describe)();
  std::string (*schema)();
  Expected<nb::object> (*parse)(const Setting &);
};

template <typename T> Expected<nb::object> parseAs(const Setting &setting) {
  Expected<T> value = OptionType<T>::parse(setting);
  if (!value)
    return value.takeError();
  return toObject(*value);
}

template <typename T> constexpr ItemType itemType = {OptionType<T>::describe, OptionType<T>::schema, parseAs<T>};

ItemType itemTypeNamed(StringRef name) {
  if (name == "bool")
    return itemType<bool>;
  if (name == "int")
    return itemType<int64_t>;
  if (name == "float")
    return itemType<double>;
  return name == "path" ? itemType<Path> : itemType<std::string>;
}

} // namespace

OptionDefinition::OptionDefinition(nb::handle option)
    : name(textOf(option.attr("name"))), parameter(textOf(option.attr("parameter"))),
      help(textOf(option.attr("help"))), defaultText(textOf(option.attr("default_text"))),
      item(textOf(option.attr("item"))), container(textOf(option.attr("container"))),
      isRequired(nb::cast<bool>(option.attr("is_required"))) {
  for (const nb::handle choice : option.attr("choices"))
    choices.push_back(textOf(choice));
}

void PythonOption::addTo(nb::dict &arguments) const {
  // A pass may run many times, and change a list that it is given.
  if (value)
    arguments[toPython(definition.parameter)] = definition.container.empty() ? *value : value->attr("copy")();
}

std::string PythonOption::describeType() const {
  std::string item = definition.choices.empty() ? itemTypeNamed(definition.item).describe()
                                                : llvm::join(definition.choices, " | ");
  if (definition.container.empty())
    return item;
  return definition.container == "list" ? "[" + item + ", ...]" : "{name: " + item + ", ...}";
}

std::string PythonOption::schema() const {
  std::string item = itemTypeNamed(definition.item).schema();
  if (!definition.choices.empty())
    item = llvm::formatv("{0}", llvm::json::Value(llvm::json::Object{{"enum", definition.choices}}));
  if (definition.container == "list")
    return R"({"anyOf": [{"type": "array", "items": )" + item + "}, " + item + "]}";
  return definition.container.empty() ? item : R"({"type": "object", "additionalProperties": )" + item + "}";
}

Expected<nb::object> PythonOption::parseItem(const Setting &setting) const {
  if (!definition.choices.empty() && !llvm::is_contained(definition.choices, setting.text))
    return setting.error("expected one of " + llvm::join(definition.choices, ", ") + ", but found " +
                         quote(setting.text));
  return itemTypeNamed(definition.item).parse(setting);
}

Expected<nb::object> PythonOption::parseAll(const Setting &setting) const {
  if (definition.container.empty())
    return parseItem(setting);
  const bool isMap = definition.container == "dict";
  if (isMap != (setting.kind == Setting::Kind::Map))
    return setting.error(Twine(isMap ? "expected a map: " : "expected a list: ") + describeType());
  nb::list list;
  nb::dict map;
  // A single item stands for a list of one.
  const bool isSingle = !isMap && setting.kind != Setting::Kind::List;
  for (const auto [index, item] : llvm::enumerate(isSingle ? ArrayRef(setting) : ArrayRef(setting.items))) {
    Expected<nb::object> parsed = parseItem(item);
    if (!parsed)
      return parsed;
    if (isMap)
      map[toPython(setting.keys[index].text)] = *parsed;
    else
      list.append(*parsed);
  }
  return isMap ? nb::object(map) : nb::object(list);
}

Error PythonOption::parse(const Setting &setting) {
  const nb::gil_scoped_acquire gil;
  Expected<nb::object> parsed = parseAll(setting);
  if (!parsed)
    return parsed.takeError();
  value = share(std::move(*parsed));
  return Error::success();
}

} // namespace onnxopt::python
