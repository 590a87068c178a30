#include "onnxopt/Pass/Pattern.h"

#include "Ops/Schema.h"
#include "Pass/Roots.h"
#include "Pass/Session.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

/// Enough for a new bias or a few small constants, and too little for a second copy of a weight.
constexpr int64_t maxGrowth = 512;
/// The other readers of a value are revisited only if they are this few, which keeps a rewrite's cost constant.
constexpr size_t maxSiblings = 8;
/// A node with more operands and results than this waits for the next sweep. To visit it after each rewrite of one
/// of its neighbours would take quadratic time.
constexpr size_t maxRevisitedWidth = 256;
/// A rewrite may also spend this share of what earlier ones have saved.
constexpr int64_t shareOfSavings = 64;
/// Patterns that make more rewrites than this are taken to undo each other.
constexpr size_t rewritesPerNode = 100, rewritesPerGraph = 10000;

bool hasWord(std::string_view words, std::string_view word) {
  if (word.empty() || word.find(' ') != std::string_view::npos)
    return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1))
    if ((at == 0 || words[at - 1] == ' ') && (at + word.size() == words.size() || words[at + word.size()] == ' '))
      return true;
  return false;
}

/// Sweeps the graph in order. What a rewrite touches behind the cursor is revisited before the sweep goes on, so
/// the shapes of a node's operands are up to date when its turn comes.
class Driver {
public:
  Driver(Graph &graph, ArrayRef<Pattern> patterns, Session &session)
      : graph(graph), patterns(patterns), session(session),
        budget(rewritesPerNode * graph.numNodes() + rewritesPerGraph) {}

  /// A pattern may look further than a rewrite's neighbours, so only a sweep without changes shows a fixed point.
  Error run() {
    for (size_t before = 0; std::exchange(before, budget) != budget;)
      if (Error error = sweep())
        return error;
    return Error::success();
  }

private:
  Error sweep() {
    for (Node *node = graph.nodes().empty() ? nullptr : &*graph.nodes().begin(); node; node = frontier) {
      frontier = node->next();
      for (pending.insert(node); !pending.empty();)
        if (const Pattern *applied = visit(*pending.pop_back_val()); applied && --budget == 0)
          return fail("the patterns do not settle; the last to apply was " + quote(applied->name()),
                      "leave it out with --skip=" + applied->name());
      skipErased();
    }
    return Error::success();
  }

  ArrayRef<const Pattern *> patternsFor(const Node &node) {
    if (const ops::Row *row = ops::rowOf(node))
      return remembered(byRow.try_emplace(row), node);
    if (node.domain().empty() && isOnnxOperator(node.opType()))
      return {};
    return remembered(byName.try_emplace(node.qualifiedOpType()), node);
  }

  /// `insertion` is what a map has answered when it was asked for the node's operator.
  template <typename Iterator>
  ArrayRef<const Pattern *> remembered(std::pair<Iterator, bool> insertion, const Node &node) {
    auto [entry, isNew] = insertion;
    if (isNew)
      for (const Pattern &pattern : patterns)
        if (pattern.appliesTo(node) && !session.skips(pattern.name()))
          entry->second.push_back(&pattern);
    return entry->second;
  }

  const Pattern *visit(Node &node) {
    if (node.isErased())
      return nullptr;
    if (session.shapes().refresh(node))
      enqueueReaders(node);
    if (!node.isUsed())
      return nullptr;
    for (const Pattern *pattern : patternsFor(node)) {
      if (node.isKept()) {
        const debug::Scope tracing(pattern->name());
        ONNXOPT_DEBUG(node.describe() + " is kept");
        continue;
      }
      auto apply = [&](Rewriter &rewriter) { return applyWithinSize(*pattern, node, rewriter); };
      if (session.rewrite(pattern->name(), &node, apply)) {
        follow(session.lastEdits());
        enqueue(&node);
        return pattern;
      }
    }
    return nullptr;
  }

  Outcome applyWithinSize(const Pattern &pattern, Node &node, Rewriter &rewriter) {
    Outcome outcome = pattern.apply(node, rewriter);
    if (!outcome.applied() || pattern.mayGrow())
      return outcome;
    const int64_t growth = rewriter.byteGrowth();
    const int64_t allowed =
        std::min(std::max(maxGrowth, session.bytesSaved() / shareOfSavings), session.roomToGrow());
    if (growth > 0 && growth > allowed)
      return rewriter.decline("the model would grow by " + Twine(growth) + " bytes");
    return outcome;
  }

  void skipErased() {
    if (frontier && frontier->isErased())
      frontier = frontier->next();
  }

  void enqueue(Node *node) {
    if (!node || node->isErased() || &node->graph() != &graph)
      return;
    const bool isWide = node->operands().size() + node->results().size() > maxRevisitedWidth;
    if (!isWide && (!frontier || node->isBefore(*frontier)))
      pending.insert(node);
  }

  void enqueueReaders(const Node &node) {
    for (Value *result : node.results())
      for (const Use &use : result ? result->uses() : ArrayRef<Use>())
        enqueue(use.user());
  }

  void follow(const Edits &edits) {
    skipErased();
    for (Value *value : edits.released)
      if (value->producer() && value->uses().size() <= maxSiblings) {
        enqueue(value->producer());
        for (const Use &use : value->uses())
          enqueue(use.user());
      }
    for (const std::vector<Node *> *nodes : {&edits.altered, &edits.rewired, &edits.created})
      for (Node *node : llvm::reverse(*nodes))
        enqueue(node);
  }

  Graph &graph;
  ArrayRef<Pattern> patterns;
  Session &session;
  size_t budget;
  llvm::DenseMap<const ops::Row *, SmallVector<const Pattern *>> byRow;
  llvm::StringMap<SmallVector<const Pattern *>> byName;
  llvm::SmallSetVector<Node *, 16> pending;
  Node *frontier = nullptr; ///< The first node that the sweep has not reached.
};

} // namespace

bool Pattern::appliesTo(const Node &node) const {
  const Roots &roots = body->roots;
  const ops::Row *row = ops::rowOf(node);
  if (row && (llvm::is_contained(roots.kinds, row->kind) || (roots.testOfRow && roots.testOfRow(*row))))
    return true;
  if (rootNames() == "*")
    return true;
  return node.domain().empty() ? hasWord(rootNames(), node.opType()) : hasWord(rootNames(), node.qualifiedOpType());
}

Error applyPatterns(Graph &graph, ArrayRef<Pattern> patterns, PassContext &context) {
  auto &session = static_cast<Session &>(context);
  for (const Pattern &pattern : patterns)
    if (session.checkedRoots.insert(pattern.rootNames()).second)
      warnOfUnknownRoots(pattern, context);
  if (llvm::none_of(patterns, std::mem_fn(&Pattern::believesNames)))
    return Driver(graph, patterns, session).run();
  std::vector<Pattern> fusions, others;
  std::ranges::partition_copy(patterns, std::back_inserter(fusions), std::back_inserter(others),
                              &Pattern::believesNames);
  for (bool isFirst = true;; isFirst = false) {
    const uint64_t before = session.numRewrites();
    session.believeNames(true);
    if (Error error = Driver(graph, fusions, session).run())
      return error;
    if (others.empty() || (!isFirst && session.numRewrites() == before))
      return Error::success();
    session.believeNames(false);
    if (Error error = Driver(graph, others, session).run())
      return error;
  }
}

} // namespace onnxopt
