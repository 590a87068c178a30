#include "onnxopt/Metrics/Outputs.h"

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/DenseSet.h>

#include <cmath>
#include <numeric>

namespace onnxopt::metrics {
namespace {

/// Pairing takes time with the square of this.
constexpr int64_t maxDetections = 8192;
/// Two rows are the same detection if they differ by no more than this share of their length.
constexpr double maxDistance = 0.2;

bool isRanking(const Value *value) {
  const Node *node = value->producer();
  if (node && (isOp(*node, "Cast") || ops::is(*node, ops::Kind::Reshaping) || isOp(*node, "Identity")))
    return isRanking(node->operand(0));
  return node && isOp(*node, "TopK") && value == node->result(1);
}

/// The values whose rows a node has picked by the data. What a further layer makes of such rows is among them only
/// after NonMaxSuppression: a mixture of experts picks rows too, but puts them back in their places.
llvm::DenseSet<const Value *> pickedValuesOf(const Graph &graph) {
  llvm::DenseSet<const Value *> picked, suppressed;
  for (const Node &node : graph.nodes()) {
    bool isPicked = ops::has(node, ops::Property::Selecting), isSuppressed = isOp(node, "NonMaxSuppression");
    node.forEachRead([&](const Value &read) {
      isPicked |= picked.contains(&read) || (read.producer() && isOp(*read.producer(), "TopK") && isRanking(&read));
      isSuppressed |= suppressed.contains(&read);
    });
    for (Graph *body : node.bodies())
      body->walk([&](Graph &inner) {
        isSuppressed |=
            llvm::any_of(inner.nodes(), [](const Node &each) { return isOp(each, "NonMaxSuppression"); });
      });
    const bool isLayer = ops::is(node, ops::Kind::LinearLayer) || ops::is(node, ops::Kind::Normalization);
    if (isSuppressed)
      insertAll(suppressed, node.results());
    if (isSuppressed || (isPicked && !isLayer && !node.opType().starts_with("Scatter")))
      insertAll(picked, node.results());
  }
  return picked;
}

/// For each of the rows in `from`, the nearest in `to`; -1 if none is near.
Integers nearestRows(ArrayRef<double> from, ArrayRef<double> to, size_t width) {
  constexpr size_t maxCompared = 16;
  Integers nearest;
  for (size_t at = 0; at < from.size(); at += width) {
    const ArrayRef<double> row = from.slice(at, std::min(width, maxCompared));
    double least = maxDistance * maxDistance * std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    nearest.push_back(-1);
    for (size_t other = 0; other < to.size(); other += width) {
      double distance = 0;
      for (auto [index, number] : llvm::enumerate(row))
        distance += (number - to[other + index]) * (number - to[other + index]);
      if (std::isnan(distance) && other == at)
        distance = 0;
      // Of equal rows, such as padding, each gets the one at its own position.
      if (distance < least || (distance == least && (other == at || nearest.back() < 0)))
        std::tie(least, nearest.back()) = std::pair(distance, static_cast<int64_t>(other / width));
    }
  }
  return nearest;
}

/// The axes before `axis` have the length 1.
Tensor rowsOf(const Tensor &tensor, int64_t axis, ArrayRef<int64_t> rows) {
  const int64_t width = productOf(tensor.dims().drop_front(axis + 1));
  std::vector<double> numbers(rows.size() * width);
  for (auto [index, row] : llvm::enumerate(rows))
    tensor.readReals(row * width, llvm::MutableArrayRef(numbers).slice(index * width, width));
  Integers dims(tensor.dims());
  dims[axis] = std::ssize(rows);
  return Tensor::ofReals(tensor.elementType(), dims, numbers);
}

bool canBePaired(const OutputPair &pair) {
  return pair.kind == OutputKind::Detections && pair.wanted.size() == 1 && pair.got.size() == 1 &&
         pair.wanted[0].holdsNumbers() && pair.got[0].holdsNumbers() &&
         pair.wanted[0].rank() == pair.got[0].rank() && pair.wanted[0].rank() > 0;
}

/// Whether both tensors are lists of rows along that axis.
bool hasRowsAlong(const OutputPair &pair, int64_t axis) {
  const ArrayRef<int64_t> a = pair.wanted[0].dims(), b = pair.got[0].dims();
  return axis < std::ssize(a) && productOf(a.take_front(axis)) == 1 && a.take_front(axis) == b.take_front(axis) &&
         a.drop_front(axis + 1) == b.drop_front(axis + 1);
}

} // namespace

bool isCacheOutput(StringRef name) {
  return name.starts_with("present") || name.contains_insensitive("past_") || name.contains_insensitive("cache");
}

std::vector<OutputKind> kindsOfOutputs(const Model &model) {
  const ArrayRef<Value *> outputs = model.graph().outputs();
  const llvm::DenseSet<const Value *> picked = pickedValuesOf(model.graph());
  const auto numResults = llvm::count_if(outputs, [](const Value *each) { return !isCacheOutput(each->name()); });
  auto kindOf = [&](const Value *output) {
    if (isCacheOutput(output->name()))
      return OutputKind::Cache;
    if (isRanking(output))
      return OutputKind::Ranking;
    if (picked.contains(output))
      return OutputKind::Detections;
    return numResults == 1 || output->name().contains_insensitive("logit") ? OutputKind::Main : OutputKind::Plain;
  };
  std::vector<OutputKind> kinds;
  llvm::transform(outputs, std::back_inserter(kinds), kindOf);
  return kinds;
}

void pairDetections(llvm::MutableArrayRef<OutputPair> outputs) {
  auto lists = llvm::to_vector(llvm::make_pointer_range(llvm::make_filter_range(outputs, canBePaired)));
  // A batch of one may come first.
  int64_t axis = 0;
  while (!lists.empty() &&
         llvm::all_of(lists, [&](const OutputPair *each) { return hasRowsAlong(*each, axis + 1); }))
    ++axis;
  llvm::erase_if(lists, [&](const OutputPair *each) { return !hasRowsAlong(*each, axis); });
  if (lists.empty())
    return;

  // Boxes tell detections apart best. Without them, any rows have to do.
  auto widthOf = [&](const OutputPair *each) { return productOf(each->wanted[0].dims().drop_front(axis + 1)); };
  const OutputPair *key = *std::ranges::max_element(
      lists, {}, [&](const OutputPair *each) { return std::pair(widthOf(each) == 4, widthOf(each)); });
  const int64_t numWanted = key->wanted[0].dims()[axis], numGot = key->got[0].dims()[axis], width = widthOf(key);
  if (std::max(numWanted, numGot) > maxDetections || width == 0)
    return;
  const std::vector<double> wanted = key->wanted[0].reals(), got = key->got[0].reals();
  const Integers forth = nearestRows(wanted, got, width), back = nearestRows(got, wanted, width);
  const Integers paired =
      filterToVector(llvm::seq(numWanted), [&](int64_t row) { return forth[row] >= 0 && back[forth[row]] == row; });
  const Integers partners(llvm::map_range(paired, [&](int64_t row) { return forth[row]; }));

  for (OutputPair *list : lists)
    if (list->wanted[0].dims()[axis] == numWanted && list->got[0].dims()[axis] == numGot)
      *list = {list->kind,
               {rowsOf(list->wanted[0], axis, paired)},
               {rowsOf(list->got[0], axis, partners)},
               std::ssize(paired),
               std::max(numWanted, numGot) - std::ssize(paired)};
}

} // namespace onnxopt::metrics
