// Shape rules. One that sets no type leaves the node to libonnx.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>

namespace onnxopt {

using Rule = void (*)(Inference &);
using RuleTable = llvm::StringMap<Rule>;

/// The rule for a standard operator, if we have one.
Rule findRule(const Node &node);

void inferUnary(Inference &in);
void inferBroadcasting(Inference &in);
void inferReduction(Inference &in);
void addLayoutRules(RuleTable &table);
void addIndexingRules(RuleTable &table);
void addNetworkRules(RuleTable &table);

/// ONNX Runtime's common operators in the domain com.microsoft.
std::vector<CustomOperator> contribOperators();

/// Gives the first result the first operand's element type and `shape`, or no rank.
void setShape(Inference &in, std::optional<ArrayRef<Dim>> shape);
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
void inferPool(Inference &in);

} // namespace onnxopt
