#include "Report/Features.h"

#include "Check/Inputs/Conventions.h"
#include "onnxopt/Ops/Operators.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// How many scalings, masks, casts and reshapes may lie between a Softmax and either product.
constexpr int maxSteps = 8;

bool isProductOfActivations(const Node &node) {
  return (isOp(node, "MatMul") || isOp(node, "Einsum")) && node.operands().size() == 2 &&
         llvm::none_of(node.operands(), [](const Value *operand) { return operand->isInitializer(); });
}

bool passesScoresOn(const Node &node) {
  return ops::isElementwise(node) || ops::is(node, ops::Kind::Reshaping) || isOp(node, "Dropout");
}

bool comesFromProduct(const Value *value, int stepsLeft) {
  const Node *node = value ? value->producer() : nullptr;
  if (!node || isProductOfActivations(*node))
    return node != nullptr;
  return stepsLeft > 0 && passesScoresOn(*node) &&
         llvm::any_of(node->operands().take_front(3),
                      [&](const Value *operand) { return comesFromProduct(operand, stepsLeft - 1); });
}

bool goesIntoProduct(const Value *value, int stepsLeft) {
  constexpr size_t maxUses = 3;
  return value && llvm::any_of(value->uses().take_front(maxUses), [&](const Use &use) {
           const Node *node = use.user();
           return node && (isProductOfActivations(*node) || (stepsLeft > 0 && passesScoresOn(*node) &&
                                                             goesIntoProduct(node->result(), stepsLeft - 1)));
         });
}

bool showsChannels(const Dim &channels, const Dim &side) { return channels.is(3) && side.upperBound() > 4; }

uint64_t floatBytesOf(const Value *weight) {
  const Tensor tensor = weight ? weight->initializer() : Tensor();
  return tensor && isReal(tensor.elementType()) ? tensor.byteSize() : 0;
}

} // namespace

Features::Features(const Model &model) {
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      const StringRef opType = node.opType();
      hasCustomOperator |= !node.domain().empty() && !node.callee() && !ops::rowOf(node);
      // quantize-cache makes two branches of a block.
      if (!graph.isMain() && node.attribute("kv_cache_bit_width"))
        continue;
      if (opType.contains("Attention") && ops::is(node, ops::Kind::Attention))
        ++fusedAttention;
      else if (opType == "Softmax" && goesIntoProduct(node.result(), maxSteps) &&
               comesFromProduct(node.operand(0), maxSteps))
        ++unfusedAttention;
      else if (opType == "MatMul" || opType == "Gemm")
        productBytes += floatBytesOf(node.operand(1));
      else if (opType == "Conv")
        convolutionBytes += floatBytesOf(node.operand(1));
    }
  });
  for (const Value *input : model.graph().inputs()) {
    const Type type = input->statedType();
    if (input->isInitializer())
      continue;
    const bool isCache = kindOfInput(input->name(), type) == InputKind::Cache;
    hasCache |= isCache;
    if (llvm::any_of(input->uses(), [](const Use &use) { return use.user() && use.user()->opType() == "If"; }))
      branchingInput = input->name();
    if (!isCache && input->isUsed() && isReal(type.elementType()) && type.rank() == 4 &&
        (showsChannels(type.dim(1), type.dim(3)) || showsChannels(type.dim(3), type.dim(1))))
      pictureInput = input->name();
  }
}

} // namespace onnxopt
