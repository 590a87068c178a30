#include "Pass/Roots.h"

#include "onnxopt/Pass/Registry.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace onnxopt {
namespace {

/// An operator of a user's own domain counts as misspelt only if a known one is at most this many edits away.
constexpr unsigned maxTypos = 2;

/// The operators in the table, and those in the model.
std::vector<std::string> knownOperators(const PassContext &context) {
  std::set<std::string> names;
  for (ArrayRef<ops::Row> rows : {ops::standardRows(), ops::vendorRows(), context.registry().addedRows()})
    for (const ops::Row &row : rows)
      names.insert(row.qualifiedOpType());
  context.model().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      names.insert(node.qualifiedOpType());
  });
  return {names.begin(), names.end()};
}

bool tableCovers(StringRef domain) {
  auto isOfDomain = [&](const ops::Row &row) { return row.domain == domain; };
  return llvm::any_of(ops::standardRows(), isOfDomain) || llvm::any_of(ops::vendorRows(), isOfDomain);
}

} // namespace

std::string suggestOperator(StringRef name, const PassContext &context) {
  constexpr size_t minPrefix = 4;
  auto withoutDomain = [](StringRef each) { return each.substr(each.rfind('.') + 1); };
  const std::function<bool(StringRef)> likenesses[] = {
      [&](StringRef known) { return withoutDomain(known).equals_insensitive(withoutDomain(name)); },
      [&](StringRef known) { return std::ranges::is_permutation(known.lower(), name.lower()); },
      [&](StringRef known) { return name.edit_distance_insensitive(known, true, 1) <= 1; },
      [&](StringRef known) { return name.edit_distance_insensitive(known, true, maxTypos) <= maxTypos; },
      [&](StringRef known) { return known.size() >= minPrefix && name.starts_with_insensitive(known); },
      [&](StringRef known) { return name.size() >= minPrefix && known.starts_with_insensitive(name); }};
  std::vector<std::string> known = knownOperators(context);
  std::erase(known, name);
  for (const auto &isAlike : likenesses)
    if (const auto found = llvm::find_if(known, isAlike); found != known.end())
      return "; did you mean " + quote(*found) + "?";
  return "";
}

void warnOfUnknownRoots(const Pattern &pattern, PassContext &context) {
  for (StringRef root : llvm::split(pattern.rootNames(), ' ')) {
    if (root.empty() || root == "*" || ops::findStandardRow("", root))
      continue;
    const std::vector<std::string> known = knownOperators(context);
    if (llvm::is_contained(known, root))
      continue;
    const StringRef domain = root.contains('.') ? root.rsplit('.').first : "";
    auto isClose = [&](StringRef name) { return root.edit_distance_insensitive(name, true, maxTypos) <= maxTypos; };
    if (tableCovers(domain) || domain == "ai.onnx" || llvm::any_of(known, isClose))
      context.warn("the pattern " + quote(pattern.name()) + " looks for " + quote(root) +
                   ", which is no known operator" + suggestOperator(root, context));
  }
}

} // namespace onnxopt
