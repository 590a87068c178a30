// Local rewrites, and the driver that applies them until none is left.
#pragma once

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Pass/Pass.h"

namespace onnxopt {

/// A function that looks at one node, the root, and may rewrite around it. It is not called for kept or unused
/// nodes, nor for a node of one of ONNX's own operators that is not a `standardOp`.
class Pattern {
public:
  /// Which nodes can be roots.
  struct Roots {
    /// Qualified operator types, separated by spaces: "Add Sub com.acme.Swish". "*" stands for all.
    Roots(const char *opTypes) : opTypes(opTypes) {}
    /// Also the operators of those kinds, whether they are ONNX's, a vendor's or a plugin's.
    Roots(std::initializer_list<ops::Kind> kinds, const char *opTypes = "") : opTypes(opTypes), kinds(kinds) {}
    /// The operators whose rows pass a test.
    Roots(bool (*testOfRow)(const ops::Row &)) : testOfRow(testOfRow) {}

    std::string opTypes;
    std::vector<ops::Kind> kinds;
    bool (*testOfRow)(const ops::Row &) = nullptr;
  };

  Pattern(StringRef name, StringRef summary, Roots roots, std::function<Outcome(Node &, Rewriter &)> function)
      : body(std::make_shared<Body>(Body{name.str(), summary.str(), std::move(roots), std::move(function)})) {}

  /// For a function that takes a view, such as `ops::Transpose`, and is only called where that matches.
  template <typename View>
    requires(!std::is_same_v<View, Node>)
  Pattern(StringRef name, StringRef summary, Roots roots, Outcome (*onView)(const View &, Rewriter &))
      : Pattern(name, summary, std::move(roots), [onView](Node &node, Rewriter &rewriter) {
          auto view = View::match(node);
          return view ? onView(*view, rewriter) : rewriter.noMatch();
        }) {}

  /// Frees it from the limit on growth that `applyPatterns` sets.
  Pattern &allowGrowth() {
    growing = true;
    return *this;
  }

  bool mayGrow() const { return growing; }
  /// Marks a lowering as the formula of its operator, as opposed to a detour around what a target lacks.
  Pattern &markAsFormula() {
    formula = true;
    return *this;
  }
  bool isFormula() const { return formula; }
  /// Lets it take the inputs' axes of one name to be equal, as a mask fits its scores only by those. What it makes
  /// must then fail, and not give a wrong result, where the lengths differ.
  Pattern &believeNames() {
    believing = true;
    return *this;
  }
  bool believesNames() const { return believing; }
  StringRef name() const { return body->name; }
  StringRef summary() const { return body->summary; }
  /// The roots that are given by name, separated by spaces.
  StringRef rootNames() const { return body->roots.opTypes; }
  /// Depends only on the operator.
  bool appliesTo(const Node &node) const;
  Outcome apply(Node &root, Rewriter &rewriter) const { return body->function(root, rewriter); }

private:
  struct Body {
    std::string name, summary;
    Roots roots;
    std::function<Outcome(Node &, Rewriter &)> function;
  };

  std::shared_ptr<const Body> body; ///< Shared, since each registry, set and pass has a copy of the pattern.
  bool growing = false, formula = false, believing = false;
};

/// Applies patterns to the nodes of `graph` itself until none applies; for one node, the earlier pattern goes
/// first. A rewrite that would grow the model by more than a few hundred bytes is declined. Fails if they do not
/// settle. Warns of a root that looks like a misspelt operator.
Error applyPatterns(Graph &graph, ArrayRef<Pattern> patterns, PassContext &context);

} // namespace onnxopt
