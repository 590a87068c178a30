// What a rewrite works with: an editor, the shape analysis, and the ways to end.
#pragma once

#include "onnxopt/Analysis/Manager.h"
#include "onnxopt/IR/Editor.h"
#include "onnxopt/Support/Debug.h"
#include "onnxopt/Target/Target.h"

#include <source_location>

namespace onnxopt {

class PassContext;

/// How a rewrite ended. Only a Rewriter makes one.
class [[nodiscard]] Outcome {
public:
  bool applied() const { return commits; }
  /// None if it was applied or did not match.
  const Refusal &refusal() const { return why; }
  const std::string &reason() const { return why.reason; }
  /// For the trace, such as "no match, at Casts.cpp:31".
  std::string describe() const;

private:
  friend class Rewriter;
  Outcome(bool commits, Refusal why, std::source_location place = {})
      : commits(commits), why(std::move(why)), place(place) {}

  bool commits;
  Refusal why;
  std::source_location place;
};

/// Thrown, it ends the running rewrite or attempt: as by `decline`, or without a refusal as by `noMatch`. So a step
/// deep in a formula can give up; see `builders::require`.
struct Declined {
  Refusal refusal;
};

/// A rewrite that does not end in `done` or a `replaceWith` is undone, so it may build first and judge later.
/// So is one that makes or changes a node which does not fit its schema, or which the target cannot run although it
/// could run the nodes that the rewrite removes.
class Rewriter : public Editor {
public:
  Rewriter(Journal &journal, PassContext &context, Node *root) : Editor(journal), within(context), anchor(root) {}

  PassContext &context() const { return within; }
  Shapes &shapes() const;
  AnalysisManager &analyses() const;
  const targets::Target &target() const;
  const Type &typeOf(const Value *value) const { return shapes().typeOf(value); }
  int64_t rankOf(const Value *value) const { return typeOf(value).rank(); }
  ElementType elementTypeOf(const Value *value) const { return typeOf(value).elementType(); }

  /// Lets this rewrite make nodes that the target cannot run, because the user has asked for just those.
  void waiveTarget();
  /// The values that this rewrite has put in the place of others so far.
  SmallVector<Value *> replacements() const;

  /// Runs `body` as a part of this rewrite that is undone by itself unless it succeeds, so that another way can be
  /// tried. New nodes go before `node`, which `replaceWith` then replaces. The outcome is that of `body`.
  Outcome attempt(Node &node, function_ref<Outcome(Rewriter &)> body);
  /// The nodes that this rewrite has made so far, in that order. Some may be erased by now.
  ArrayRef<Node *> createdNodes() const;

  /// This is not what the rewrite is about.
  Outcome noMatch(std::source_location place = std::source_location::current()) const { return {false, {}, place}; }
  /// It is, but a condition fails. The reason shows under --remarks.
  Outcome decline(const Twine &reason) const { return {false, Refusal(reason)}; }
  Outcome decline(Refusal refusal) const { return {false, std::move(refusal)}; }
  Outcome done() const { return {true, {}}; }
  /// Declines unless there are now fewer nodes, not counting `foldable` new ones that compute constants.
  Outcome doneIfSmaller(int64_t foldable = 0);
  /// Ends by replacing the results of the node that the rewrite is anchored at.
  Outcome replaceWith(ArrayRef<Value *> results);
  Outcome replaceWith(const Node &node) { return replaceWith(node.results()); }
  /// The same, but declines unless that leaves fewer nodes.
  Outcome replaceIfSmaller(ArrayRef<Value *> results);

private:
  friend class Session;
  Outcome run(function_ref<Outcome(Rewriter &)> body);

  PassContext &within;
  Node *anchor;
};

} // namespace onnxopt
