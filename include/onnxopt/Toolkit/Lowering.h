// The node that a lowering replaces, and how a formula becomes a pattern.
#pragma once

#include "onnxopt/Toolkit/Build.h"

namespace onnxopt::builders {

/// A lowering makes no constant of more elements, and no more nodes, than these.
constexpr int64_t maxTableElements = 1 << 24, maxUnrolledNodes = 1 << 16;

class Site {
public:
  Site(Node &node, Rewriter &rewriter) : node(node), rewriter(rewriter) {}

  Term operator[](size_t operand) const { return term(node.operand(operand)); }
  Terms operands() const;
  /// The old result, whose type is often known best. It must not be read by new nodes.
  Type resultType(size_t index = 0) const { return rewriter.typeOf(node.result(index)); }
  bool uses(size_t result) const { return node.result(result) && node.result(result)->isUsed(); }
  bool is(StringRef opType) const { return node.opType() == opType; }

  int64_t integer(StringRef name, int64_t fallback) const { return node.intAttribute(name, fallback); }
  bool flag(StringRef name) const { return integer(name, 0) != 0; }
  double number(StringRef name, double fallback) const;
  StringRef text(StringRef name, StringRef fallback) const { return node.stringAttribute(name, fallback); }
  /// An attribute of floats, of integers or of a tensor; empty if there is none.
  std::vector<double> list(StringRef name) const;
  /// Declines if the node has more operands, or sets another attribute to more than 0. A vendor's operator gains
  /// options from release to release.
  void requireOnly(size_t numOperands, ArrayRef<StringRef> attributes) const;
  /// Why the target does not take the node, if so.
  Refusal::Cause cause() const { return rewriter.target().objectionTo(node, rewriter.shapes()).cause; }

  /// Whether it takes the node that was made last.
  bool takesNewest() const {
    return Site(*rewriter.createdNodes().back(), rewriter).cause() == Refusal::Cause::None;
  }

  Term term(Value *value) const { return {rewriter, value}; }
  Term constant(const Tensor &tensor) const { return term(rewriter.constant(tensor)); }
  Term indices(ArrayRef<int64_t> dims, ArrayRef<int64_t> values) const {
    return constant(Tensor::int64s(values).reshaped(dims));
  }
  /// The results of a node like this one.
  Terms same(ArrayRef<Term> operands, ArrayRef<Attribute> changes = {}, ArrayRef<StringRef> dropped = {}) const;
  Terms resultsOf(const Node &made) const;
  /// The attributes that have one of these names.
  SmallVector<Attribute> attributes(ArrayRef<StringRef> names) const;

  Node &node;
  Rewriter &rewriter;
};

/// A pattern that replaces a node's results by what `formula` gives.
Pattern lowering(StringRef name, StringRef summary, Pattern::Roots roots,
                 std::function<Terms(const Site &)> formula);
Pattern lowering(StringRef name, StringRef summary, Pattern::Roots roots, Term (*formula)(const Site &));

} // namespace onnxopt::builders
