#include "onnxopt/Rules/Condition.h"

#include "Rules/Matcher.h"
#include "Rules/Reading.h"

#include <cmath>

namespace onnxopt {
namespace {

template <typename... Errors> Error joinAll(Errors... errors) {
  Error all = Error::success();
  ((all = llvm::joinErrors(std::move(all), std::move(errors))), ...);
  return all;
}

bool lists(ArrayRef<Name> names, double number) {
  return llvm::any_of(names, [&](const Name &name) {
    // An attribute, like most constants, holds 0.1 only as a float32.
    const std::optional<double> listed = numberIn(name);
    return listed && (*listed == number || static_cast<float>(*listed) == number);
  });
}

bool lists(ArrayRef<Name> names, StringRef word) {
  return std::ranges::find(names, word, &Name::text) != names.end();
}

Error checkNumbers(const std::optional<std::vector<Name>> &names) {
  for (const Name &name : names.value_or(std::vector<Name>()))
    if (!numberIn(name))
      return failAt(name.location, "expected a number, but found " + quote(name.text));
  return Error::success();
}

Error checkTypes(ArrayRef<Name> names) {
  std::vector<std::string> known;
  for (const ElementType type : types::all())
    known.emplace_back(nameOf(type));
  for (const Name &type : names)
    if (!llvm::is_contained(known, type.text))
      return failAt(type.location, "unknown type " + quote(type.text) + didYouMean(type.text, known));
  return Error::success();
}

class ConditionReader {
public:
  explicit ConditionReader(const Graph &match) : values(valuesByName(match)), names(values) {
    for (const Node &node : match.nodes())
      for (const Attribute &attribute : node.attributes())
        if (!attribute.reference().empty())
          names["@" + attribute.reference().str()] = nullptr;
    names.emplace("opset", nullptr);
  }

  Expected<Condition> readCondition(const Setting &name, const Setting &setting) const {
    // YAML wants quotes around a word that starts with @, so that may be left out.
    const auto found = names.contains(name.text) ? names.find(name.text) : names.find("@" + name.text);
    if (found == names.end())
      return unbound(name.location, name.text, names);
    Condition condition = {found->first, found->second};
    if (found->first.starts_with('@'))
      condition.attribute = found->first.substr(1);
    if (setting.kind != Setting::Kind::Map)
      return setting.error(condition.value ? "expected a map such as {type: float, rank: 4}"
                                           : "expected a map such as {value: 1} or {at-least: 13}");
    std::vector<std::string> keys = {"value", "one-of",   "not",     "above",
                                     "below", "at-least", "at-most", "last-axis-of"};
    if (condition.value)
      keys.insert(keys.begin(),
                  {"type", "rank", "shape", "same-type-as", "same-shape-as", "broadcast", "constant", "one-use"});
    if (Error error = setting.checkKeys(keys, "condition"))
      return error;
    if (Error error = joinAll(readOfValue(setting, condition), readOfElements(setting, condition)))
      return error;
    return condition;
  }

private:
  Error readValue(const Setting &setting, StringRef key, Value *&value) const {
    std::optional<Name> name;
    if (Error error = read(setting, key, name); error || !name)
      return error;
    if (!values.contains(name->text))
      return unbound(name->location, name->text, values);
    value = values.at(name->text);
    return Error::success();
  }

  Error readOfValue(const Setting &setting, Condition &condition) const {
    if (Error error = joinAll(
            read(setting, "type", condition.types), read(setting, "rank", condition.rank),
            read(setting, "shape", condition.shape), readValue(setting, "same-type-as", condition.sameTypeAs),
            readValue(setting, "same-shape-as", condition.sameShapeAs),
            read(setting, "broadcast", condition.isBroadcast), read(setting, "constant", condition.isConstant),
            read(setting, "one-use", condition.hasOneUse)))
      return error;
    if (condition.isBroadcast && !condition.value->isUsed())
      return setting.find("broadcast")
          ->error("no node of match reads " + quote(condition.subject) + ", so none can broadcast it",
                  "put this condition on the operands");
    return checkTypes(condition.types);
  }

  Error readOfElements(const Setting &setting, Condition &condition) const {
    ElementTest test;
    if (Error error = joinAll(read(setting, "value", condition.elements), read(setting, "one-of", test.oneOf),
                              read(setting, "not", test.noneOf), read(setting, "above", test.above),
                              read(setting, "below", test.below), read(setting, "at-least", test.atLeast),
                              read(setting, "at-most", test.atMost),
                              readValue(setting, "last-axis-of", condition.lastAxisOf)))
      return error;
    if (test.oneOf || test.noneOf || !test.numbers().empty())
      condition.ofEachElement = test;
    if (!condition.attribute.empty())
      return Error::success();
    return joinAll(checkNumbers(condition.elements), checkNumbers(test.oneOf), checkNumbers(test.noneOf));
  }

  ValuesByName values;
  ValuesByName names; ///< Also the bound attributes and the opset, which are null.
};

} // namespace

std::optional<double> numberIn(const Name &name) {
  return llvm::expectedToOptional(OptionType<double>::parse(Setting::scalar(name.text)));
}

bool ElementTest::holdsOf(double number) const { return holdsBetween(number, number); }

bool ElementTest::holdsOf(StringRef word) const {
  return !above && !below && !atLeast && !atMost && (!oneOf || lists(*oneOf, word)) &&
         (!noneOf || !lists(*noneOf, word));
}

bool ElementTest::holdsBetween(double low, double high) const {
  auto isWithin = [&](const Name &name) { return numberIn(name) > low && numberIn(name) < high; };
  if (oneOf && !(low == high && lists(*oneOf, low)))
    return false;
  if (noneOf && (lists(*noneOf, low) || lists(*noneOf, high) || llvm::any_of(*noneOf, isWithin)))
    return false;
  auto is = [](double number, double bound) {
    return number == static_cast<float>(bound) && bound != std::trunc(bound);
  };
  return (!above || (low > *above && !is(low, *above))) && (!below || (high < *below && !is(high, *below))) &&
         (!atLeast || low >= *atLeast || is(low, *atLeast)) && (!atMost || high <= *atMost || is(high, *atMost));
}

std::vector<double> ElementTest::numbers() const {
  std::vector<std::optional<double>> all = {above, below, atLeast, atMost};
  for (const auto &names : {oneOf, noneOf})
    llvm::append_range(all, llvm::map_range(names.value_or(std::vector<Name>()), numberIn));
  std::vector<double> numbers;
  for (const std::optional<double> &number : all)
    if (number)
      numbers.push_back(*number);
  return numbers;
}

Expected<std::vector<Condition>> readConditions(const Setting &where, const Graph &match) {
  if (where.kind != Setting::Kind::Map)
    return where.error("expected a map from the names in match to conditions");
  const ConditionReader reader(match);
  std::vector<Condition> conditions;
  for (auto [name, setting] : llvm::zip(where.keys, where.items))
    if (Error error = reader.readCondition(name, setting).moveInto(conditions.emplace_back()))
      return error;
  return conditions;
}

} // namespace onnxopt
