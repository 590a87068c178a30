// Einsum as a chain of products, taken from left to right. A label is summed as soon as nothing later needs it.
#include "Lowerings/Families.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::lowerings {
namespace {

/// A tensor with one letter for each axis.
struct Factor {
  int64_t axisOf(char label) const { return static_cast<int64_t>(labels.find(label)); }
  bool has(char label) const { return StringRef(labels).contains(label); }
  Integers axesOf(StringRef wanted) const {
    return llvm::map_to_vector(wanted, [&](char label) { return axisOf(label); });
  }
  Lengths lengthsOf(StringRef wanted) const {
    return llvm::map_to_vector<4>(wanted, [&](char label) { return term.length(axisOf(label)); });
  }
  /// Its own labels that pass a test, in its order.
  std::string those(function_ref<bool(char)> passes) const {
    const auto chosen = llvm::make_filter_range(labels, passes);
    return {chosen.begin(), chosen.end()};
  }

  Term term;
  std::string labels;
};

Factor withoutRepeatedLabels(Factor factor) {
  for (size_t second = factor.labels.size(); second-- > 0;) {
    const char label = factor.labels[second];
    const int64_t first = factor.axisOf(label);
    if (first == static_cast<int64_t>(second))
      continue;
    const Term square = factor.term.moveAxis(static_cast<int64_t>(second), first + 1);
    Lengths lengths = square.lengths();
    const Length side = lengths[first];
    lengths.erase(lengths.begin() + first);
    lengths[first] = side * side;
    const Term diagonal = positions(square.rewriter(), side) * (side + 1).asScalar(square.rewriter());
    factor = {square.reshape(lengths).gather(first, diagonal), factor.labels.erase(second, 1)};
  }
  return factor;
}

Factor summed(const Factor &factor, function_ref<bool(char)> goes) {
  return {factor.term.reduce("ReduceSum", factor.axesOf(factor.those(goes)), false),
          factor.those([&](char label) { return !goes(label); })};
}

/// With its axes in the order of `labels`, and an axis of length 1 for each that it lacks.
Term alignedWith(const Factor &factor, StringRef labels) {
  Integers perm, missing;
  for (auto [axis, label] : llvm::enumerate(labels)) {
    if (factor.has(label))
      perm.push_back(factor.axisOf(label));
    else
      missing.push_back(static_cast<int64_t>(axis));
  }
  return factor.term.transpose(perm).unsqueeze(missing);
}

/// MatMul does not broadcast the axes that it sums, so a length that may be 1 is expanded to that of `other`.
Factor expandedTo(const Factor &factor, const Factor &other, StringRef labels) {
  Lengths lengths(factor.labels.size(), 1);
  bool mayDiffer = false;
  for (const char label : labels) {
    const Length own = factor.term.length(factor.axisOf(label)), wanted = other.term.length(other.axisOf(label));
    if (own.dim.lowerBound() > 1 || provablyEqual(own.dim, wanted.dim))
      continue;
    lengths[factor.axisOf(label)] = wanted;
    mayDiffer = true;
  }
  return mayDiffer ? Factor{op("Expand", {factor.term, vectorOf(factor.term.rewriter(), lengths)}), factor.labels}
                   : factor;
}

Factor matrixProduct(const Factor &a, const Factor &b, const std::string &inner) {
  const std::string batch = a.those([&](char label) { return b.has(label) && !StringRef(inner).contains(label); });
  const std::string rows = a.those([&](char label) { return !b.has(label); }),
                    columns = b.those([&](char label) { return !a.has(label); });
  auto asMatrices = [&](const Factor &factor, const std::string &first, const std::string &second,
                        bool mergesFirst) {
    Lengths lengths = factor.lengthsOf(batch);
    if (mergesFirst)
      lengths.push_back(productOf(factor.lengthsOf(first)));
    else
      lengths.append(factor.lengthsOf(first));
    lengths.push_back(productOf(factor.lengthsOf(second)));
    return alignedWith(factor, batch + first + second).reshape(lengths);
  };
  // Beside a plain matrix, MatMul takes any number of leading axes.
  const Term result = op(
      "MatMul", {asMatrices(a, rows, inner, !batch.empty() || rows.empty()), asMatrices(b, inner, columns, true)});
  Lengths lengths = result.lengths();
  lengths.truncate(batch.size());
  lengths.append(a.lengthsOf(rows));
  lengths.append(b.lengthsOf(columns));
  return {result.reshape(lengths), batch + rows + columns};
}

Factor contracted(const Factor &left, const Factor &right, StringRef needed, bool byMatMul) {
  // A length of 1 is broadcast, so the other side is summed by itself.
  auto goesFirst = [&](char label) {
    if (needed.contains(label))
      return false;
    auto isBroadcast = [&](const Factor &factor) {
      return !factor.has(label) || factor.lengthsOf({&label, 1})[0].dim.is(1);
    };
    return isBroadcast(left) || isBroadcast(right);
  };
  const Factor a = summed(left, goesFirst), b = summed(right, goesFirst);
  const std::string inner = a.those([&](char label) { return !needed.contains(label); });
  if (byMatMul && !inner.empty())
    return matrixProduct(expandedTo(a, b, inner), expandedTo(b, a, inner), inner);
  const std::string all = a.labels + b.those([&](char label) { return !a.has(label); });
  return summed({alignedWith(a, all) * alignedWith(b, all), all},
                [&](char label) { return !needed.contains(label); });
}

Term spellEinsum(const Site &site, bool byMatMul) {
  const Terms operands = site.operands();
  const Integers ranks = llvm::map_to_vector(operands, [](const Term &operand) { return operand.rank(); });
  const ops::Einsum written = required(ops::Einsum::match(site.node), "runtimes differ on its equation");
  const ops::Einsum equation = required(written.forRanks(ranks), "its equation does not fit its operands");
  Factor total = withoutRepeatedLabels({operands[0], equation.operandLabels[0]});
  for (size_t next = 1; next < operands.size(); ++next) {
    const std::string needed =
        equation.resultLabels + llvm::join(llvm::drop_begin(equation.operandLabels, next + 1), "");
    total =
        contracted(total, withoutRepeatedLabels({operands[next], equation.operandLabels[next]}), needed, byMatMul);
  }
  return alignedWith(summed(total, [&](char label) { return !StringRef(equation.resultLabels).contains(label); }),
                     equation.resultLabels);
}

Term einsumByMatMul(const Site &site) { return spellEinsum(site, true); }
Term einsumByReduction(const Site &site) { return spellEinsum(site, false); }

} // namespace

Lowerings einsumLowerings() {
  return {
      lowering("einsum-by-matmul", "Einsum -> Transpose, Reshape and MatMul", "Einsum", einsumByMatMul),
      lowering("einsum-by-reduction", "Einsum -> Mul and ReduceSum", "Einsum", einsumByReduction),
  };
}

} // namespace onnxopt::lowerings
