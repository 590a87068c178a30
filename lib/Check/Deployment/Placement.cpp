#include "Check/Deployment/Placement.h"

#include "Analysis/ShapeAnalysis.h"
#include "onnxopt/Transforms/Lowerer.h"
#include "onnxopt/Transforms/Pieces.h"

#include <llvm/ADT/StringSet.h>

namespace onnxopt::deployment {
namespace {

constexpr StringRef onShapes = "arithmetic on shapes";

using Counts = std::map<std::string, size_t>;

/// Empty if the profile expects the node on the target.
std::string reasonFor(const Node &node, const targets::Target &target, Shapes &shapes) {
  if (node.opType() == "Constant")
    return "";
  if (const Node *parent = node.graph().parentNode())
    if (std::string reason = reasonFor(*parent, target, shapes); !reason.empty())
      return reason;
  if (targets::isArithmeticOnShapes(node, shapes))
    return onShapes.str();
  return target.obstacleTo(node, shapes).reason;
}

/// Pairs the layers that a runtime has left to the CPU with the nodes of a model. Many nodes have no name, and the
/// runtime makes some of its own, so where the name does not tell, the operator does.
class Matcher {
public:
  Matcher(const targets::Target &target, ArrayRef<runtime::Layer> layers) : target(target) {
    for (const runtime::Layer &layer : layers) {
      ++unexplained[layer.opType];
      if (!layer.name.empty())
        names.insert(layer.name);
    }
  }

  /// The nodes that the profile explains, with the reasons.
  llvm::DenseMap<const Node *, std::string> explain(const Model &model, Shapes &shapes) {
    llvm::DenseMap<const Node *, std::string> reasons;
    for (const bool needsName : {true, false})
      for (const Node *node :
           nodesWhere(model, [&](Node &each) { return names.contains(each.name()) == needsName; })) {
        const auto left = unexplained.find(node->opType().str());
        const std::string reason = left == unexplained.end() ? "" : reasonFor(*node, target, shapes);
        if (reason.empty())
          continue;
        reasons[node] = reason;
        if (--left->second == 0)
          unexplained.erase(left);
      }
    return reasons;
  }

  bool isUnexplained(const Node &node) const {
    return unexplained.contains(node.opType().str()) && (node.name().empty() || names.contains(node.name()));
  }

  Counts unexplained;

private:
  const targets::Target &target;
  llvm::StringSet<> names;
};

/// Of a model that the target gets as a whole. Returns the number of pieces.
size_t addFallbacks(const Model &model, const targets::Target &target, Matcher *matcher, Counts &counts) {
  ShapeAnalysis shapes(model);
  llvm::DenseMap<const Node *, std::string> reasons;
  if (matcher)
    reasons = matcher->explain(model, shapes);
  else if (target.needs().fallsBackToCpu)
    for (const Node *node : nodesWhere(model, [](Node &) { return true; }))
      if (std::string reason = reasonFor(*node, target, shapes); !reason.empty())
        reasons[node] = std::move(reason);
  for (const std::string &reason : llvm::make_second_range(reasons))
    ++counts[reason];
  auto isOnCpu = [&](const Node &node) {
    return reasons.contains(&node) ? reasons.at(&node) != onShapes : matcher && matcher->isUnexplained(node);
  };
  AnalysisManager analyses(model, [&]() -> Shapes & { return shapes; });
  return std::ranges::count(pieces::plan(model.graph(), isOnCpu, 0, analyses), pieces::Side::Cpu,
                            &pieces::Group::side);
}

void addPieceForCpu(const Model &piece, const targets::Target &target, Counts &counts) {
  ShapeAnalysis shapes(piece);
  for (const Node &node : piece.graph().nodes()) {
    const std::string reason = reasonFor(node, target, shapes);
    ++counts[reason.empty() ? "partition has put them there" : reason];
  }
}

} // namespace

std::optional<Placement> placementOf(const Model &model, const targets::Target &target,
                                     const std::optional<std::vector<runtime::Layer>> &measured) {
  if (!measured && !target.needs().fallsBackToCpu && !pieces::isPartitioned(model))
    return std::nullopt;
  Placement placement;
  Counts counts;
  Matcher matcher(target, measured.value_or(std::vector<runtime::Layer>()));
  for (const std::unique_ptr<Model> &part : partsForTarget(model))
    placement.numPieces += addFallbacks(*part, target, measured ? &matcher : nullptr, counts);
  for (const auto &[opType, count] : matcher.unexplained)
    counts[(target.name() + " has left " + opType + " there").str()] += count;
  if (pieces::isPartitioned(model))
    for (const pieces::Piece &piece : pieces::modelsOf(model))
      if (piece.side == pieces::Side::Cpu) {
        addPieceForCpu(*piece.model, target, counts);
        ++placement.numPieces;
      }
  placement.reasons.assign(counts.begin(), counts.end());
  std::ranges::stable_sort(placement.reasons, std::greater(), [](const auto &entry) { return entry.second; });
  placement.numOnCpu = sumOf(llvm::make_second_range(counts));
  return placement;
}

std::vector<std::string> unexplainedOperators(const Model &model, const targets::Target &target,
                                              ArrayRef<runtime::Layer> measured) {
  Matcher matcher(target, measured);
  for (const std::unique_ptr<Model> &part : partsForTarget(model)) {
    ShapeAnalysis shapes(*part);
    matcher.explain(*part, shapes);
  }
  const auto keys = llvm::make_first_range(matcher.unexplained);
  std::vector<std::string> operators(keys.begin(), keys.end());
  // These take all that is in their bodies along.
  std::ranges::stable_partition(operators,
                                [](StringRef each) { return llvm::is_contained({"If", "Loop", "Scan"}, each); });
  return operators;
}

std::vector<std::unique_ptr<Model>> partsForTarget(const Model &model) {
  std::vector<std::unique_ptr<Model>> parts;
  if (!pieces::isPartitioned(model)) {
    parts.push_back(model.clone());
    return parts;
  }
  for (pieces::Piece &piece : pieces::modelsOf(model))
    if (piece.side == pieces::Side::Target)
      parts.push_back(std::move(piece.model));
  return parts;
}

} // namespace onnxopt::deployment
