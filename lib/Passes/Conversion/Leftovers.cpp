#include "Conversion/Leftovers.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include <llvm/Support/YAMLParser.h>
#include <map>
#include <ranges>
#include <set>

namespace onnxopt {
namespace {

using Cause = Refusal::Cause;

constexpr size_t maxNodesShown = 3, maxCausesShown = 20, maxFlagsShown = 4;

std::string listed(ArrayRef<std::string> items, size_t limit, StringRef separator) {
  const std::string text = llvm::join(items.take_front(limit), separator);
  return items.size() > limit ? text + " and " + std::to_string(items.size() - limit) + " more" : text;
}

/// As an entry of a list in YAML.
std::string yamlWord(StringRef name) {
  const bool isPlain =
      llvm::all_of(name, [](char letter) { return llvm::isAlnum(letter) || letter == '.' || letter == '_'; });
  return isPlain ? name.str() : '"' + llvm::yaml::escape(name) + '"';
}

/// Empty if all inputs are static.
std::string flagsForStaticInputs(const Model &model) {
  SmallVector<std::string> flags;
  for (const Value *input : model.graph().inputs()) {
    const Type type = input->statedType();
    if (!type.isTensor() || type.staticShape() || input->isInitializer())
      continue;
    const auto dims = llvm::map_to_vector(type.shape(), [](const Dim &dim) {
      return dim.isConstant() ? dim.str() : "<" + (dim.name().empty() ? "size" : dim.name().str()) + ">";
    });
    flags.push_back("--input-shape " +
                    shellWord((input->name() + ":" + (type.hasRank() ? llvm::join(dims, ",") : "<sizes>")).str()));
  }
  return listed(flags, maxFlagsShown, " ");
}

bool mayYieldToStaticShapes(const Leftover &leftover) {
  return llvm::is_contained({Cause::Dynamic, Cause::Unproved}, leftover.attempt.cause) ||
         llvm::is_contained({Cause::Dynamic, Cause::RankLimit}, leftover.illegality.cause);
}

bool readsOverridableWeight(const Leftover &leftover) {
  return llvm::any_of(leftover.node->operands(), [](const Value *operand) {
    return operand && operand->isInput() && operand->isInitializer();
  });
}

bool mayFitOnTrust(const Leftover &leftover, PassContext &context) {
  auto isMissingAndWide = [&](const Value *value) {
    const ElementType type = context.shapes().elementTypeOf(value);
    return llvm::is_contained({ElementType::Int64, ElementType::Double}, type) &&
           llvm::is_contained(context.target().needs().missingTypes, type);
  };
  const Node &node = *leftover.node;
  const bool hasWideValue =
      llvm::any_of(llvm::concat<Value *const>(node.operands(), node.results()), isMissingAndWide);
  return leftover.attempt.cause == Cause::Unproved ||
         (leftover.illegality.cause == Cause::MissingType && hasWideValue);
}

std::vector<std::string> waysOut(ArrayRef<Leftover> leftovers, PassContext &context) {
  std::vector<std::string> ways;
  if (const std::string flags = flagsForStaticInputs(context.model());
      !flags.empty() && llvm::any_of(leftovers, mayYieldToStaticShapes))
    ways.push_back("static shapes may help: " + flags);
  if (llvm::any_of(leftovers, readsOverridableWeight))
    ways.emplace_back("weights that are also inputs do not count as constant; -p 'freeze-initializers: {always: "
                      "true}' makes them so");
  if (llvm::any_of(leftovers, [&](const Leftover &each) { return mayFitOnTrust(each, context); }))
    ways.emplace_back("if you know that the values fit in int32 and float32, add --set legalize.assume-fit=true, "
                      "which narrows inputs and outputs too");
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> operators;
  for (const Leftover &leftover : leftovers)
    operators.insert(yamlWord(leftover.node->qualifiedOpType()));
  ways.emplace_back("-p partition leaves such nodes to the CPU; you can also cut them off with extract-subgraph, "
                    "or replace them by "
                    "a rule under 'lowerings' in a profile");
  ways.push_back("if your runtime does run them, add --set " +
                 shellWord("legalize.allow=[" + llvm::join(operators, ", ") + "]"));
  return ways;
}

std::string describeWithPlace(const Node &node) {
  const Node *parent = node.graph().parentNode();
  return parent ? node.describe() + " in " + describeWithPlace(*parent) : node.describe();
}

} // namespace

Error describeLeftovers(ArrayRef<Leftover> leftovers, PassContext &context) {
  if (leftovers.empty())
    return Error::success();
  context.model().settleNames();
  llvm::MapVector<std::string, std::vector<std::string>, std::map<std::string, unsigned>> nodesByCause;
  for (const Leftover &leftover : leftovers) {
    const StringRef opening = leftover.node->isKept() ? " (" : " (tried ";
    const std::string attempt = leftover.attempt ? (opening + leftover.attempt.reason + ")").str() : "";
    nodesByCause[leftover.illegality.reason + attempt].push_back(describeWithPlace(*leftover.node));
  }
  std::vector<std::string> notes;
  for (const auto &[cause, nodes] : std::views::take(nodesByCause, maxCausesShown))
    notes.push_back(listed(nodes, maxNodesShown, ", ") + ": " + cause);
  if (nodesByCause.size() > maxCausesShown)
    notes.push_back("and " + std::to_string(nodesByCause.size() - maxCausesShown) + " more causes");
  llvm::append_range(notes, waysOut(leftovers, context));
  return failWithNotes(Twine(leftovers.size()) + (leftovers.size() == 1 ? " node" : " nodes") +
                           " cannot be made to run in " + context.target().name(),
                       notes);
}

Error requireStaticInputs(PassContext &context) {
  const std::string flags = flagsForStaticInputs(context.model());
  return flags.empty() || !context.target().needs().staticShapes
             ? Error::success()
             : fail(context.target().name() + " needs static shapes, but an input is dynamic", "add " + flags);
}

} // namespace onnxopt
