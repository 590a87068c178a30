// Applies rules that the user writes, on the pattern driver, until none matches.
#include "onnxopt/Plugin.h"
#include "onnxopt/Rules/Applier.h"
#include "onnxopt/Rules/RuleList.h"

namespace onnxopt {

namespace {

/// A part of the one rule that the step's own options spell.
struct Part {
  Setting setting;
};

} // namespace

template <> struct OptionType<Part> {
  static std::string describe() { return "as in a rule"; }
  static std::string print(const Part &) { return ""; }
  static Expected<Part> parse(const Setting &setting) { return Part{setting}; }
};

namespace {

struct Rewrite : GraphPass {
  static constexpr PassInfo info{"rewrite", "Apply rules that are written in ONNX's text syntax",
                                 Numerics::Rounding, false, "rules"};
  Option<Rules> listed{*this, "rules", {}, "Rules, and files of them"};
  Option<Rules> file{*this, "file", {}, "A file of rules"};
  Option<Part> name{*this, "name", {}, "Of a single rule: its name for --skip, --stats and --remarks"};
  Option<Part> match{*this, "match", {}, "The nodes to find"};
  Option<Part> replace{*this, "replace", {}, "The nodes that take their place"};
  Option<Part> where{*this, "where", {}, "Conditions on the values and attributes in match, and on the opset"};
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
      own.keys.push_back(Setting::scalar(part->name(), part->location()));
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
    if (llvm::errorToBool(applyPatterns(graph, applier.patternsOf(rules), context)))
      return failAt(applier.last->location, applier.neverEnds());
    return applier.outcome();
  }

  std::vector<Rule> rules;
};

} // namespace

void registerRewrite(Registry &registry) { registry.addPass<Rewrite>(); }

} // namespace onnxopt
