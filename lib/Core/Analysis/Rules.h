// Shape rules. Where a rule leaves an element type open, or there is no rule, libonnx gives element types and
// ranks.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>

namespace onnxopt {

using Rule = void (*)(Inference &);
using RuleTable = llvm::StringMap<Rule>;

/// Applies the rule of the node's operator, or else the one that its row in the operator table implies.
void applyRule(Inference &in);
/// The analysis reuses what a rule has said for nodes with the same attributes and the same facts about their
/// operands. So a rule that looks at anything else, other than through `listOf`, must be named by this function.
bool readsConstants(const Node &node);

void inferUnary(Inference &in);
void inferBroadcasting(Inference &in);
void inferReduction(Inference &in);
void addLayoutRules(RuleTable &table);
void addIndexingRules(RuleTable &table);
void addNetworkRules(RuleTable &table);
void addResamplingRules(RuleTable &table);
void addGeneratorRules(RuleTable &table);
/// For the domain ai.onnx.ml.
void addClassicalRules(RuleTable &table);
/// For the domain com.microsoft.
void addContribRules(RuleTable &table);

/// Gives the first result the first operand's element type and `shape`, or no rank.
void setShape(Inference &in, std::optional<ArrayRef<Dim>> shape);
/// Gives the first result the first operand's shape, and leaves its element type open.
void inferSameShape(Inference &in);
/// The one element of an integer operand; unknown if it is omitted or not known.
Dim scalarOf(const Inference &in, size_t operand);
/// A list that is an attribute in older opsets and an operand in newer ones. Empty if it is neither; its entries
/// may be unknown; nothing if even its length is.
std::optional<Shape> listOf(const Inference &in, StringRef attribute, size_t operand);
std::optional<Integers> constantListOf(const Inference &in, StringRef attribute, size_t operand);
/// An axis of the first operand, given by an attribute.
std::optional<int64_t> axisOf(Inference &in, int64_t fallback, StringRef attribute = "axis");
Shape broadcastShapes(Inference &in, ArrayRef<Dim> a, ArrayRef<Dim> b);
/// The contents of a result of `shape`, where `element` gives that at each index; nothing if it is not small.
std::optional<Shape> tabulate(ArrayRef<Dim> shape, function_ref<Dim(ArrayRef<int64_t>)> element);
/// The element of an operand's contents at `index`, broadcasting as needed; unknown if out of range.
Dim elementAt(const Inference &in, size_t operand, ArrayRef<int64_t> index);
/// Sets the first result's shape and, if the first operand has contents, tabulates its own.
void setShapeAndContents(Inference &in, ArrayRef<Dim> shape, function_ref<Dim(ArrayRef<int64_t>)> element);
Dim ceilDiv(const Dim &a, const Dim &b);

std::optional<SmallVector<SliceRange, 4>> sliceRanges(const Node &slice, const Type &data,
                                                      function_ref<const Shape *(size_t)> contents);
void inferMatMul(Inference &in, size_t left, size_t right, ElementType element);
void inferGemm(Inference &in);
void inferConvolution(Inference &in, size_t weightOperand, ElementType element);
void inferPool(Inference &in);
void inferQuantize(Inference &in);
void inferDequantize(Inference &in);

} // namespace onnxopt
