// The grammar of a profile.
#include "Target/Profile.h"

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::targets {
namespace {

using Kind = Setting::Kind;
using Names = std::vector<Name>;

/// Reads the value of a key as a T, if the key is there, and hands it to `use`.
template <typename T, typename Use> Error withKey(const Setting &map, StringRef key, Use use) {
  const Setting *setting = map.find(key);
  if (!setting)
    return Error::success();
  auto value = OptionType<T>::parse(*setting);
  if (!value)
    return inContext(value.takeError(), "", key + ": ");
  if constexpr (std::is_void_v<decltype(use(*value))>) {
    use(*value);
    return Error::success();
  } else {
    return use(*value);
  }
}

Error readNumber(const Setting &map, StringRef key, int64_t least, int64_t &into) {
  return withKey<int64_t>(map, key, [&](int64_t number) {
    into = number;
    return number < least ? map.find(key)->error(key + " is at least " + Twine(least)) : Error::success();
  });
}

const ops::Row *rowNamed(StringRef name) {
  const auto [domain, opType] = name.contains('.') ? name.rsplit('.') : std::pair(StringRef(), name);
  const ops::Row *row = ops::findStandardRow(domain, opType);
  return row ? row : ops::findVendorRow(domain, opType);
}

/// A runtime may have operators of its own in ONNX's domain, so only what is close to a known name is refused.
Error checkOperatorName(const Name &name) {
  if (rowNamed(name.text))
    return Error::success();
  for (ArrayRef<ops::Row> rows : {ops::standardRows(), ops::vendorRows()})
    for (const ops::Row &row : rows) {
      const std::string known = row.qualifiedOpType();
      if (row.opType == name.text ||
          (row.domain.empty() && StringRef(known).edit_distance_insensitive(name.text, true, 1) <= 1))
        return failAt(name.location,
                      "unknown operator " + quote(name.text) + "; did you mean " + quote(known) + "?");
    }
  return Error::success();
}

/// A list for the operand `data`, or a map of lists by the positions of operands.
Error readTypes(const Setting &types, size_t data, std::vector<Condition> &exceptions) {
  auto limit = [&](size_t operand, const Setting &list) {
    std::vector<ElementType> taken;
    Error error = parseElementTypes(list).moveInto(taken);
    exceptions.push_back({.operands = {{.index = operand, .types = {taken, true}}}});
    return error;
  };
  if (types.kind != Kind::Map)
    return limit(data, types);
  for (auto [key, list] : llvm::zip(types.keys, types.items)) {
    size_t operand = 0;
    if (StringRef(key.text).getAsInteger(10, operand))
      return key.error("expected the position of an operand, counted from 0, but found " + quote(key.text));
    if (list.kind == Kind::List && list.items.empty())
      return list.error("the list is empty");
    if (Error error = limit(operand, list))
      return error;
  }
  return Error::success();
}

/// `types`, `ranks`, `attributes`, `constant` and `opsets` say what is taken. This turns them into exceptions.
Error readLimits(const Setting &entry, StringRef name, std::vector<Condition> &exceptions) {
  const ops::Row *row = rowNamed(name);
  const size_t data = row ? row->operandWith(ops::Role::Data).value_or(0) : 0;
  if (const Setting *types = entry.find("types"))
    if (Error error = readTypes(*types, data, exceptions))
      return error;
  if (const Setting *opsets = entry.find("opsets")) {
    auto range = parseOpsetRange(*opsets);
    if (!range)
      return range.takeError();
    const auto taken = llvm::seq_inclusive(range->first, range->second);
    exceptions.push_back({.opsets = {{taken.begin(), taken.end()}, true}});
  }
  for (StringRef key : {"types", "ranks"})
    if (const Setting *list = entry.find(key); list && list->kind == Kind::List && list->items.empty())
      return list->error("the list is empty", "to leave the operator out, write '" + name + ": false'");
  auto addRanks = [&](const std::vector<int64_t> &ranks) {
    exceptions.push_back({.operands = {{.index = data, .ranks = {ranks, true}}}});
  };
  auto addConstants = [&](const std::vector<int64_t> &indices) {
    for (const int64_t index : indices)
      exceptions.push_back(
          {.operands = {{.index = static_cast<size_t>(index), .state = OperandTest::State::Computed}}});
  };
  auto addAttributes = [&](const NameMap<std::vector<std::string>> &attributes) {
    for (const auto &[attribute, values] : attributes)
      exceptions.push_back({.attributes = {{.name = attribute.text, .values = {values, true}}}});
  };
  if (Error error = withKey<std::vector<int64_t>>(entry, "ranks", addRanks))
    return error;
  if (Error error = withKey<std::vector<int64_t>>(entry, "constant", addConstants))
    return error;
  return withKey<NameMap<std::vector<std::string>>>(entry, "attributes", addAttributes);
}

/// Finds the names that no node could ever match.
Error checkNames(const Setting &key, const Condition &condition) {
  for (const AttributeTest &test : condition.attributes) {
    auto isDefined = [&](int64_t opset) { return ops::definesAttribute(opset, key.text, test.name); };
    if (isOnnxOperator(key.text) && llvm::none_of(llvm::seq_inclusive<int64_t>(1, newestOpset()), isDefined))
      return key.error(key.text + " has no attribute " + quote(test.name));
  }
  for (const OperandTest &test : condition.operands)
    for (const std::string &producer : test.producers)
      if (Error error = checkOperatorName({producer, key.location}))
        return error;
  for (const std::string &name : {condition.holds, condition.reader})
    if (Error error = name.empty() ? Error::success() : checkOperatorName({name, key.location}))
      return error;
  return Error::success();
}

/// `list` may be null, or a single form.
Error readForms(const Setting *list, bool areFaults, std::vector<Condition> &exceptions) {
  if (!list)
    return Error::success();
  for (const Setting &item : list->kind == Kind::List ? ArrayRef(list->items) : ArrayRef(*list)) {
    if (Error error = Condition::parse(item).moveInto(exceptions.emplace_back()))
      return error;
    exceptions.back().isFault = areFaults;
  }
  return Error::success();
}

Error readOperator(const Setting &key, const Setting &entry, llvm::StringMap<Profile::Operator> &operators) {
  if (entry.kind != Kind::Map) {
    auto isTaken = OptionType<bool>::parse(entry);
    if (!isTaken)
      return inContext(isTaken.takeError(), "", key.text + ": ");
    if (key.text == "Constant" && !*isTaken)
      return key.error("every target takes constants");
    operators[key.text] = {.isLacking = !*isTaken};
    return Error::success();
  }
  if (Error error = entry.checkKeys(
          {"types", "ranks", "attributes", "constant", "opsets", "except", "fails", "fuses-quantizers", "slow"},
          "key", " of " + quote(key.text)))
    return error;
  Profile::Operator &known = operators[key.text];
  const Setting *faults = entry.find("fails");
  const bool failsAlways = faults && faults->text == "true";
  known.isLacking = known.isFault = failsAlways;
  if (Error error = llvm::joinErrors(readForms(entry.find("except"), false, known.exceptions),
                                     readForms(failsAlways ? nullptr : faults, true, known.exceptions)))
    return error;
  if (Error error = readLimits(entry, key.text, known.exceptions))
    return error;
  if (Error error = withKey<bool>(entry, "fuses-quantizers", [&](bool fuses) { known.fusesQuantizers = fuses; }))
    return error;
  return withKey<bool>(entry, "slow", [&](bool isSlow) { known.isSlow = isSlow; });
}

Error readOperators(const Setting &document, bool isBuiltIn, Profile &profile) {
  llvm::StringMap<Profile::Operator> &operators = profile.operators;
  auto keepOnly = [&](const Names &names) -> Error {
    profile.takesOtherOperators = false;
    llvm::StringMap<Profile::Operator> listed;
    for (const Name &name : names) {
      if (Error error = checkOperatorName(name))
        return error;
      listed[name.text] = operators.lookup(name.text);
      listed[name.text].isLacking = false;
    }
    operators = std::move(listed);
    return Error::success();
  };
  if (Error error = withKey<Names>(document, "only", keepOnly))
    return error;
  const Setting *entries = document.find("operators");
  if (!entries)
    return Error::success();
  if (entries->kind != Kind::Map && entries->kind != Kind::Null)
    return entries->error("expected a map, such as {Einsum: false, Conv: {ranks: [4]}}",
                          "for a plain list of operators, use the key 'only'");
  for (auto [key, entry] : llvm::zip(entries->keys, entries->items)) {
    if (!isBuiltIn)
      if (Error error = checkOperatorName({key.text, key.location}))
        return error;
    if (Error error = readOperator(key, entry, operators))
      return error;
    if (!isBuiltIn)
      for (const Condition &condition : operators[key.text].exceptions)
        if (Error error = checkNames(key, condition))
          return error;
  }
  return Error::success();
}

Error addNeeds(const Names &names, Needs &needs) {
  for (const Name &name : names) {
    const auto *type =
        llvm::find_if(types::all(), [&](ElementType each) { return name.text == "no-" + nameOf(each).str(); });
    if (name.text == "static-shapes")
      needs.staticShapes = true;
    else if (name.text == "no-functions")
      needs.noFunctions = true;
    else if (name.text == "genai-config")
      needs.genaiConfig = true;
    else if (type != types::all().end())
      needs.missingTypes.push_back(*type);
    else
      return failAt(name.location,
                    "unknown need " + quote(name.text) +
                        didYouMean(name.text, {"static-shapes", "no-functions", "no-int64", "no-double"}),
                    "the choices are static-shapes, no-functions, genai-config, and no-TYPE, such as no-int64");
  }
  return Error::success();
}

Error readNeeds(const Setting &document, Needs &needs) {
  if (const Setting *opsets = document.find("opsets")) {
    constexpr int64_t oldestConvertible = 7;
    auto range = parseOpsetRange(*opsets);
    if (!range)
      return range.takeError();
    if (range->second < oldestConvertible || range->first > newestOpset())
      return opsets->error("onnx-opt writes the opsets from " + Twine(oldestConvertible) + " to " +
                           Twine(newestOpset()));
    std::tie(needs.oldestOpset, needs.newestOpset) = *range;
  }
  if (const Setting *list = document.find("types")) {
    auto taken = parseElementTypes(*list);
    if (!taken)
      return taken.takeError();
    needs.missingTypes = types::all();
    std::erase_if(needs.missingTypes, [&](ElementType type) {
      return type == ElementType::Unknown || llvm::is_contained(*taken, type);
    });
  }
  if (Error error = llvm::joinErrors(readNumber(document, "ir-version", 3, needs.newestIrVersion),
                                     readNumber(document, "max-rank", 1, needs.maxRank)))
    return error;
  if (Error error = withKey<bool>(document, "falls-back-to-cpu", [&](bool flag) { needs.fallsBackToCpu = flag; }))
    return error;
  return withKey<Names>(document, "needs", [&](const Names &names) { return addNeeds(names, needs); });
}

/// The position of each name among `words`. `what` is such as "quirk".
Error forEachNamed(const Names &names, ArrayRef<std::string> words, StringRef what,
                   function_ref<void(size_t)> use) {
  for (const Name &name : names) {
    const auto *found = llvm::find(words, name.text);
    if (found == words.end())
      return failAt(name.location, "unknown " + what + " " + quote(name.text) + didYouMean(name.text, words),
                    "the choices are " + llvm::join(words, ", "));
    use(found - words.begin());
  }
  return Error::success();
}

Error addQuirks(const Names &names, ArrayRef<Quirk> known, std::vector<Quirk> &quirks) {
  const auto words = llvm::map_to_vector(known, [](const Quirk &quirk) { return quirk.name; });
  return forEachNamed(names, words, "quirk", [&](size_t index) { quirks.push_back(known[index]); });
}

Error setFusions(const Names &names, std::vector<Fusion> &fusions) {
  fusions.clear();
  return forEachNamed(names, {"spelt-out-activations", "quantized-nodes", "last-axis-reductions"}, "fusion",
                      [&](size_t index) { fusions.push_back(static_cast<Fusion>(index)); });
}

Error readQuantization(const Setting &map, Quantization &wanted) {
  if (map.kind != Kind::Map)
    return map.error("expected a map, such as {placement: every-node, 16-bit-activations: true}");
  if (Error error = map.checkKeys({"placement", "16-bit-activations", "rest-in-float16", "least-channels"}, "key",
                                  " of 'quantization'"))
    return error;
  auto setPlacement = [&](const Name &name) {
    return forEachNamed({name}, {"kernels", "layer-inputs", "every-node"}, "placement",
                        [&](size_t index) { wanted.placement = static_cast<Quantization::Placement>(index); });
  };
  if (Error error = withKey<Name>(map, "placement", setPlacement))
    return error;
  if (Error error = withKey<bool>(map, "16-bit-activations", [&](bool flag) { wanted.has16Bits = flag; }))
    return error;
  if (Error error = withKey<bool>(map, "rest-in-float16", [&](bool flag) { wanted.wantsHalves = flag; }))
    return error;
  return readNumber(map, "least-channels", 1, wanted.leastChannels);
}

Error readDeployment(const Setting &document, Profile &profile) {
  using Words = std::vector<std::string>;
  profile.inheritsBackend = !document.find("backend");
  if (Error error = withKey<std::string>(
          document, "backend", [&](const std::string &name) { profile.backend = name == "none" ? "" : name; }))
    return error;
  if (Error error =
          withKey<Words>(document, "skip", [&](const Words &names) { llvm::append_range(profile.skipped, names); }))
    return error;
  if (Error error =
          withKey<Words>(document, "slow-formats", [&](const Words &names) { profile.slowFormats = names; }))
    return error;
  return withKey<double>(document, "precision", [&](double share) {
    profile.precision = share;
    return share > 0 && share < 1
               ? Error::success()
               : document.find("precision")->error("precision is a relative error between 0 and 1, such as 0.01");
  });
}

} // namespace

Error Profile::read(const Setting &document, ArrayRef<Quirk> knownQuirks, bool isBuiltIn) {
  if (Error error = withKey<std::string>(document, "name", [&](const std::string &text) { title = text; }))
    return error;
  if (Error error = withKey<bool>(document, "tested", [&](bool flag) { isTested = flag; }))
    return error;
  if (const Setting *kernels = document.find("kernels")) {
    if (kernels->text != "onnxruntime" && kernels->text != "any")
      return kernels->error("expected onnxruntime or any");
    usesKernelList = kernels->text == "onnxruntime";
  }
  if (Error error = readDeployment(document, *this))
    return error;
  // Those of the extending profile are tried first.
  if (const Setting *rules = document.find("lowerings"); rules && rules->kind != Kind::Null)
    lowerings.insert(lowerings.begin(), *rules);
  if (const Setting *list = document.find("input-types"))
    if (Error error = parseElementTypes(*list).moveInto(inputTypes))
      return error;
  if (Error error = readNeeds(document, needs))
    return error;
  if (const Setting *map = document.find("quantization"))
    if (Error error = readQuantization(*map, quantization))
      return error;
  if (Error error = withKey<Names>(document, "quirks",
                                   [&](const Names &names) { return addQuirks(names, knownQuirks, quirks); }))
    return error;
  if (Error error =
          withKey<Names>(document, "fusions", [&](const Names &names) { return setFusions(names, fusions); }))
    return error;
  if (Error error = readOperators(document, isBuiltIn, *this))
    return error;
  if (Error error = withKey<bool>(document, "other-operators", [&](bool flag) { takesOtherOperators = flag; }))
    return error;
  if (!takesOtherOperators && llvm::all_of(operators, [](const auto &entry) { return entry.second.isLacking; }))
    return document.error("the profile has no operators",
                          "list them under 'only', or build on another with 'extends: onnxruntime'");
  return Error::success();
}

} // namespace onnxopt::targets
