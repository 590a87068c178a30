// Applies rules that the user writes, on the pattern driver, until none matches.
#include "Builtins.h"
#include "Rules/Matcher.h"

namespace onnxopt {

using namespace builders;

namespace {

/// Rules, each written in place or in a file.
struct Rules {
  std::vector<Rule> list;
};

/// A part of the one rule that the step's own options spell.
struct Part {
  Setting setting;
};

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

template <> struct OptionType<Rules> {
  static std::string describe() { return "[rule or file, ...]"; }
  static std::string print(const Rules &) { return ""; }
  static std::string schema() {
    const std::string one = std::string(R"({"anyOf": [{"type": "string"}, )") + ruleSchema + "]}";
    return R"({"anyOf": [{"type": "array", "items": )" + one + "}, " + one + "]}";
  }
  static Expected<Rules> parse(const Setting &setting) {
    Rules rules;
    if (Error error = addRules(setting, true, rules))
      return error;
    return rules;
  }
};

template <> struct OptionType<Part> {
  static std::string describe() { return "as in a rule"; }
  static std::string print(const Part &) { return ""; }
  static Expected<Part> parse(const Setting &setting) { return Part{setting}; }
};

namespace {

class Applier {
public:
  Outcome apply(const Rule &rule, Node &root, Rewriter &rewriter) {
    std::string objection;
    const auto match = failure.empty() ? findMatch(rule, root, rewriter.shapes(), objection) : std::nullopt;
    if (!match)
      return objection.empty() ? rewriter.noMatch() : rewriter.decline(objection);
    // A node that stays for the sake of its other results has been served.
    if (llvm::none_of(rule.results,
                      [&](const auto &result) { return match->values.lookup(result.first)->isUsed(); }))
      return rewriter.noMatch();
    last = &rule;
    rewriter.waiveTarget();
    const unsigned generation =
        std::ranges::min(llvm::map_to_vector(match->nodes, [&](Node *node) { return generations.lookup(node); })) +
        1;
    if (generation > maxGenerations)
      return stop(rule.location, neverEnds(), rewriter);

    llvm::DenseMap<const Value *, Value *> values;
    for (auto [input, argument] : llvm::zip(rule.replace->graph().inputs(), rule.arguments))
      values[input] = match->values.lookup(argument);
    for (const Node &written : rule.replace->graph().nodes()) {
      const auto operands =
          llvm::map_to_vector(written.operands(), [&](Value *operand) { return values.lookup(operand); });
      if (written.qualifiedOpType() == "Identity" && operands.size() == 1 && operands[0]) {
        values[written.result()] = operands[0];
        continue;
      }
      const Node &node = build(written, operands, rule, *match, rewriter);
      if (node.domain().empty() && resultConstraint(node, 0).empty() && isOnnxOperator(node.opType()))
        return stop(written.name(),
                    "this node does not fit " + node.opType() + " in opset " + Twine(rewriter.opset()), rewriter);
      generations[&node] = generation;
      for (auto [from, to] : llvm::zip(written.results(), node.results()))
        values[from] = from ? to : nullptr;
    }
    for (auto [old, now] : rule.results) {
      Value &from = *match->values.lookup(old), &to = *values.lookup(now);
      const Type type = bestType(from.statedType(), rewriter.typeOf(&from), {.names = true});
      // Only what a model states tells the type of a custom operator's result.
      if (to.producer() && standardOp(*to.producer()).empty() && isComplete(type) && !from.isOutput())
        rewriter.stateType(to, type);
      if (!(isOp(*from.producer(), "Identity") && from.producer()->operand(0) == &to &&
            rewriter.needsIdentity(from, to)))
        rewriter.replace(from, to);
    }
    return rewriter.done();
  }

  std::string neverEnds() const {
    return "the rule " + quote(last->name) + " would apply for ever: what it makes is matched again";
  }

  std::string failure, location;
  const Rule *last = nullptr;

private:
  /// A rewrite whose nodes have all been made by rules is one generation after the oldest of them.
  static constexpr unsigned maxGenerations = 100;

  Outcome stop(StringRef place, const Twine &message, Rewriter &rewriter) {
    location = place.str();
    failure = message.str();
    return rewriter.noMatch();
  }

  static Node &build(const Node &written, ArrayRef<Value *> operands, const Rule &rule, const Match &match,
                     Rewriter &rewriter) {
    SmallVector<Attribute> attributes;
    for (const Attribute &attribute : written.attributes())
      if (const auto &value =
              attribute.reference().empty() ? std::optional(attribute) : match.attributes.at(attribute.reference()))
        attributes.push_back(value->renamed(attribute.name()));
    auto stated =
        llvm::find_if(rule.opsets, [&](const auto &entry) { return entry.first.text == written.domain(); });
    if (!written.domain().empty())
      rewriter.importOpset(written.domain(), stated == rule.opsets.end() ? 1 : stated->second);
    return rewriter.createNode(written.domain(), written.opType(), operands, attributes, written.results().size());
  }

  llvm::DenseMap<const Node *, unsigned> generations;
};

struct Rewrite : GraphPass {
  static constexpr PassInfo info{"rewrite", "Apply rules that are written in ONNX's text syntax",
                                 Numerics::Rounding, false, "rules"};
  Option<Rules> listed{*this, "rules", {}, "Rules, and files of them"};
  Option<Rules> file{*this, "file", {}, "A file of rules"};
  Option<Part> name{*this, "name", {}, "Of a single rule: its name for --skip, --stats and --remarks"};
  Option<Part> match{*this, "match", {}, "The nodes to find"};
  Option<Part> replace{*this, "replace", {}, "The nodes that take their place"};
  Option<Part> where{
      *this, "where", {}, "Conditions on the type, rank, shape and constant value of names in match"};
  Option<Part> opsets{*this, "opsets", {}, "The versions at which new domains are imported. By default 1"};
  Option<Part> ignores{*this,
                       "ignore-other-attributes",
                       {},
                       "Whether nodes match whatever attributes they have besides those written"};

  Error validate(const Registry &) override {
    llvm::append_range(rules, llvm::concat<const Rule>(listed->list, file->list));
    Setting own;
    own.kind = Setting::Kind::Map;
    for (const Option<Part> *part : {&name, &match, &replace, &where, &opsets, &ignores}) {
      if (part->location().empty())
        continue;
      own.keys.push_back({Setting::Kind::Scalar, part->name().str(), {}, {}, part->location().str()});
      own.items.push_back((*part)->setting);
      own.location = own.keys[0].location;
    }
    if (own.keys.empty() && listed.location().empty() && file.location().empty())
      return fail("it needs a rule, a list of rules or a file of them");
    return own.keys.empty() ? Error::success() : Rule::parse(own).moveInto(rules.emplace_back());
  }

  std::vector<std::string> rewriteNames() const override {
    const auto names = llvm::map_range(rules, [](const Rule &rule) { return rule.name; });
    return {names.begin(), names.end()};
  }

  Error run(Graph &graph, PassContext &context) override {
    Applier applier;
    std::vector<Pattern> patterns;
    for (const Rule &rule : rules) {
      auto apply = [&](Node &root, Rewriter &rewriter) { return applier.apply(rule, root, rewriter); };
      patterns.emplace_back(rule.name, "", rule.order[0]->qualifiedOpType().c_str(), apply).allowGrowth();
    }
    if (llvm::errorToBool(applyPatterns(graph, patterns, context)))
      return failAt(applier.last->location, applier.neverEnds());
    return applier.failure.empty() ? Error::success() : failAt(applier.location, applier.failure);
  }

  std::vector<Rule> rules;
};

} // namespace

void registerRewrite(Registry &registry) { registry.addPass<Rewrite>(); }

} // namespace onnxopt
