// Reads the equation of an Einsum.
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt::ops {
namespace {

/// Labels for the axes of an ellipsis. They cannot clash with an equation's, which are letters.
constexpr llvm::StringLiteral ellipsisLabels = "0123456789";

std::optional<std::string> labelsOf(StringRef term) {
  const auto [before, after] = term.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    return std::nullopt;
  return term.contains("...") ? (before + "." + after).str() : term.str();
}

/// Without "->", the result has the ellipsis and then, sorted, the labels that occur once.
std::optional<std::string> impliedResult(StringRef all) {
  // Runtimes differ on where capitals sort.
  if (llvm::any_of(all, llvm::isUpper))
    return std::nullopt;
  std::string labels = all.contains('.') ? "." : "";
  for (char letter = 'a'; letter <= 'z'; ++letter)
    if (all.count(letter) == 1)
      labels += letter;
  return labels;
}

std::string withEllipsisOf(StringRef labels, StringRef axes) {
  const auto [before, after] = labels.split('.');
  return labels.contains('.') ? (before + axes + after).str() : labels.str();
}

} // namespace

std::optional<Einsum> Einsum::match(Node &node) {
  if (!isOp(node, "Einsum"))
    return std::nullopt;
  std::string equation = node.stringAttribute("equation").str();
  llvm::erase(equation, ' ');
  const auto [left, right] = StringRef(equation).split("->");
  Einsum einsum{{&node}, {}, {}};
  for (StringRef term : llvm::split(left, ',')) {
    const auto labels = labelsOf(term);
    if (!labels)
      return std::nullopt;
    einsum.operandLabels.push_back(*labels);
  }
  // llvm::split gives nothing for the empty term of a last operand that is a scalar.
  if (left.empty() || left.ends_with(","))
    einsum.operandLabels.resize(left.count(',') + 1);
  const std::string all = llvm::join(einsum.operandLabels, "");
  const auto result = StringRef(equation).contains("->") ? labelsOf(right) : impliedResult(all);
  auto isValidInResult = [&](char label) {
    return StringRef(*result).count(label) == 1 && (label == '.' || StringRef(all).contains(label));
  };
  if (!result || einsum.operandLabels.size() != node.operands().size() || !llvm::all_of(*result, isValidInResult))
    return std::nullopt;
  einsum.resultLabels = *result;
  return einsum;
}

std::optional<Einsum> Einsum::forRanks(ArrayRef<int64_t> ranks) const {
  ONNXOPT_REQUIRE(ranks.size() == operandLabels.size(), "an Einsum needs one rank for each operand");
  Einsum expanded = *this;
  int64_t longest = 0;
  for (auto [labels, rank] : llvm::zip(expanded.operandLabels, ranks)) {
    const bool hasEllipsis = StringRef(labels).contains('.');
    const int64_t unnamed = rank - std::ssize(labels) + (hasEllipsis ? 1 : 0);
    if (rank < 0 || unnamed < 0 || unnamed > (hasEllipsis ? std::ssize(ellipsisLabels) : 0))
      return std::nullopt;
    labels = withEllipsisOf(labels, ellipsisLabels.take_back(unnamed));
    longest = std::max(longest, unnamed);
  }
  expanded.resultLabels = withEllipsisOf(resultLabels, ellipsisLabels.take_back(longest));
  return expanded;
}

} // namespace onnxopt::ops
