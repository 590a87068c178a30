#include "Lowerings/Forest.h"

#include <llvm/ADT/SetVector.h>

#include <map>

namespace onnxopt::lowerings {
namespace {

constexpr int64_t maxDepth = 256;
/// In the order in which TreeEnsemble numbers them.
constexpr StringRef modes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"};

ArrayRef<int64_t> column(const Site &site, const Twine &name, size_t length) {
  const ArrayRef<int64_t> list = site.node.intsAttribute(name.str());
  require(list.size() == length, "its attribute " + name + " has the wrong length");
  return list;
}

/// Older operators have each list of floats as floats, or else as a tensor.
std::vector<double> realColumn(const Site &site, const Twine &name, size_t length) {
  std::vector<double> list = site.list(name.str());
  llvm::append_range(list, site.list((name + "_as_tensor").str()));
  require(list.size() == length, "its attribute " + name + " has the wrong length");
  return list;
}

bool missingIsTrue(const Site &site, size_t node) {
  const ArrayRef<int64_t> flags = site.node.intsAttribute("nodes_missing_value_tracks_true");
  return node < flags.size() && flags[node] != 0;
}

} // namespace

Forest::Forest(const Site &site) {
  if (site.is("TreeEnsemble"))
    readByPositions(site);
  else
    readByIds(site);
  require(!roots.empty(), "it has no trees");
  measureDepth();
}

void Forest::addBranch(int64_t feature, double threshold, StringRef mode, bool isMissingTrue, int64_t yes,
                       int64_t no) {
  require(llvm::is_contained(modes, mode), "there is no formula for the mode " + quote(mode));
  require(feature >= 0 && yes != numNodes() && no != numNodes(), "its nodes form no trees");
  const bool differs = mode == "BRANCH_NEQ";
  const bool takesEqual = llvm::is_contained({"BRANCH_LEQ", "BRANCH_GTE", "BRANCH_EQ"}, mode);
  for (const bool holds :
       {differs || isMissingTrue, differs || mode.contains("_L"), differs || mode.contains("_G"), takesEqual})
    successors.push_back(holds ? yes : no);
  features.push_back(feature);
  thresholds.push_back(threshold);
}

void Forest::addLeaf() {
  successors.append(NumComparisons, numNodes());
  features.push_back(0);
  thresholds.push_back(0);
}

void Forest::readByIds(const Site &site) {
  const ArrayRef<int64_t> trees = site.node.intsAttribute("nodes_treeids");
  const size_t count = trees.size();
  const Attribute *kinds = site.node.attribute("nodes_modes");
  require(kinds && kinds->strings().size() == count, "its attribute nodes_modes has the wrong length");
  std::map<std::pair<int64_t, int64_t>, int64_t> positions;
  for (auto [position, tree, id] : llvm::enumerate(trees, column(site, "nodes_nodeids", count))) {
    require(positions.try_emplace({tree, id}, position).second, "its nodes form no trees");
    // The first node of a tree is its root.
    if (position == 0 || tree != trees[position - 1])
      roots.push_back(static_cast<int64_t>(position));
  }
  require(llvm::DenseSet<int64_t>(trees.begin(), trees.end()).size() == roots.size(),
          "the nodes of its trees are mixed");
  auto positionOf = [&](int64_t tree, int64_t id) {
    const auto found = positions.find({tree, id});
    require(found != positions.end(), "its nodes form no trees");
    return found->second;
  };
  const auto read = column(site, "nodes_featureids", count), yes = column(site, "nodes_truenodeids", count),
             no = column(site, "nodes_falsenodeids", count);
  for (auto [node, mode, threshold] : llvm::enumerate(kinds->strings(), realColumn(site, "nodes_values", count))) {
    if (mode == "LEAF")
      addLeaf();
    else
      addBranch(read[node], threshold, mode, missingIsTrue(site, node), positionOf(trees[node], yes[node]),
                positionOf(trees[node], no[node]));
  }
  const std::string prefix = site.is("TreeEnsembleClassifier") ? "class_" : "target_";
  const ArrayRef<int64_t> targets = site.node.intsAttribute(prefix + "ids");
  for (auto [tree, id, target, value] :
       llvm::zip(column(site, prefix + "treeids", targets.size()), column(site, prefix + "nodeids", targets.size()),
                 targets, realColumn(site, prefix + "weights", targets.size())))
    weights.push_back({positionOf(tree, id), target, value});
}

/// The leaves come after the branches.
void Forest::readByPositions(const Site &site) {
  const ArrayRef<int64_t> read = site.node.intsAttribute("nodes_featureids"),
                          targets = site.node.intsAttribute("leaf_targetids");
  const size_t count = read.size();
  auto positionOf = [&](int64_t id, bool isLeaf) {
    require(id >= 0 && id < std::ssize(isLeaf ? targets : read), "its nodes form no trees");
    return isLeaf ? std::ssize(read) + id : id;
  };
  auto successor = [&](StringRef side, size_t node) {
    return positionOf(column(site, "nodes_" + side + "nodeids", count)[node],
                      column(site, "nodes_" + side + "leafs", count)[node] != 0);
  };
  for (auto [node, mode, threshold] :
       llvm::enumerate(realColumn(site, "nodes_modes", count), realColumn(site, "nodes_splits", count))) {
    const StringRef name =
        mode >= 0 && mode < std::size(modes) ? modes[static_cast<size_t>(mode)] : "BRANCH_MEMBER";
    addBranch(read[node], threshold, name, missingIsTrue(site, node), successor("true", node),
              successor("false", node));
  }
  for (auto [target, value] : llvm::zip(targets, realColumn(site, "leaf_weights", targets.size()))) {
    weights.push_back({numNodes(), target, value});
    addLeaf();
  }
  for (const int64_t root : site.node.intsAttribute("tree_roots"))
    roots.push_back(positionOf(root, false));
}

void Forest::measureDepth() {
  for (llvm::SetVector<int64_t> level(roots.begin(), roots.end());; ++depth) {
    llvm::SetVector<int64_t> next;
    for (const int64_t node : level)
      if (!isLeaf(node))
        insertAll(next, ArrayRef(successors).slice(node * NumComparisons, NumComparisons));
    if (next.empty())
      return;
    require(depth < maxDepth, "its trees are more than " + Twine(maxDepth) + " deep, or hold a cycle");
    level = std::move(next);
  }
}

Integers Forest::leavesOf(int64_t root) const {
  llvm::SetVector<int64_t> nodes;
  nodes.insert(root);
  for (size_t next = 0; next < nodes.size(); ++next)
    insertAll(nodes, ArrayRef(successors).slice(nodes[next] * NumComparisons, NumComparisons));
  return filterToVector(nodes, [&](int64_t node) { return isLeaf(node); });
}

} // namespace onnxopt::lowerings
